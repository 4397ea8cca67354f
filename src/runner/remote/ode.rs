//! Apache ODE 1.3.8, through its deployment and instance management services.

use std::path::Path;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::admin::{Instance, Product, Server, field, find};
use super::package::{self, Package};
use super::ports::{self, Role};
use crate::diagnostic::{Diagnostic, Result};
use crate::soap::client::Response;
use crate::soap::{Fault, Payload};
use crate::xml::{Document, Element, Name, escape_attribute, escape_text, ns};

const DEPLOYMENT: &str = "DeploymentService";
const INSTANCES: &str = "InstanceManagement";
const MANAGEMENT: &str = "http://www.apache.org/ode/pmapi";
const PACKAGE: &str = "http://www.apache.org/ode/deployapi";
const DESCRIPTOR: &str = "http://www.apache.org/ode/schemas/dd/2007/03";
const RECOVERY: &str = "http://ode.apache.org/activityRecovery";

/// The most instances that one run is expected to start.
const MAX_INSTANCES: usize = 100;

pub struct Ode;

/// ODE reads parameters by their position.
fn request(operation: &str, parameters: &[(&str, &str)]) -> String {
    let parts = parameters.iter().map(|(name, xml)| format!("<{name}>{xml}</{name}>")).join("");
    format!(r#"<p:{operation} xmlns:p="{MANAGEMENT}">{parts}</p:{operation}>"#)
}

fn descriptor(package: &Package) -> (String, String) {
    let bind = |role: &Role| {
        let link = escape_attribute(role.link);
        let service = format!(r#"<service name="s:{}" port="{}"/>"#, role.service, ports::PORT);
        if role.mock.is_none() {
            return format!(r#"<provide partnerLink="{link}">{service}</provide>"#);
        }
        // By default a partner's failure raises no fault, and the activity waits for an operator.
        let handling = format!(
            r#"<failureHandling xmlns="{RECOVERY}"><faultOnFailure>true</faultOnFailure></failureHandling>"#
        );
        format!(r#"<invoke partnerLink="{link}">{service}{handling}</invoke>"#)
    };
    let roles = package.roles.iter().sorted_by_key(|role| role.mock.is_some()).map(bind).join("\n");
    let text = format!(
        r#"<deploy xmlns="{DESCRIPTOR}" xmlns:p="{}" xmlns:s="{}">
<process name="p:{}"><active>true</active><process-events generate="all"/>
{roles}
</process></deploy>"#,
        escape_attribute(package.name.namespace()),
        ports::NAMESPACE,
        package.name.local(),
    );
    ("deploy.xml".into(), text)
}

/// The reasons in a fault of `deploy`, without the paths on the server.
fn refusal(fault: &Fault) -> Option<String> {
    static FOLDERS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\S*/processes/[^/\s]*/?").expect("the pattern is valid"));
    let reason = fault.reason.as_str();
    let (_, cause) = reason.split_once("Invocation of operation deploy failed:")?;
    Some(FOLDERS.replace_all(cause, "").split_whitespace().join(" "))
}

/// The fault of a process, whose name ODE puts in `faultstring` under a prefix that varies.
fn fault_name(response: &Response) -> Option<Name> {
    let document = Document::decode(Path::new("the fault"), &response.body).ok()?;
    let reason = document.root().subtree().find(|tag| tag.local() == "faultstring")?;
    let text = reason.text();
    match text.split_whitespace().exactly_one().ok()? {
        name if name.starts_with('{') => {
            name[1..].split_once('}').map(|(namespace, local)| Name::new(namespace, local))
        }
        name => reason.expand(name).ok(),
    }
}

fn scope_ids(info: &Element, local: &str) -> Vec<String> {
    let scopes = find(info, local).into_iter();
    scopes.filter_map(|scope| Some(scope.attribute("", "siid")?.to_string())).collect()
}

impl Product for Ode {
    fn name(&self) -> &'static str {
        "ode"
    }

    fn services(&self) -> [&'static str; 2] {
        ["/ode", "processes"]
    }

    fn stylesheet_uri(&self, _package: &str, file: &str) -> String {
        file.into()
    }

    fn deploy(
        &self,
        server: &Server,
        _archive: &str,
        mut package: Package,
    ) -> Result<Result<String, String>> {
        package.add_ports();
        let zip = package::zip_in_base64(&package.files([descriptor(&package)]))?;
        let zip = format!(r#"<d:zip xmlns:d="{PACKAGE}">{zip}</d:zip>"#);
        let body = request("deploy", &[("name", package.name.local()), ("package", &zip)]);
        match server.post(DEPLOYMENT, &body)? {
            // ODE adds a version to the name.
            Payload::Data(answer) => Some(field(&answer, "name"))
                .filter(|name| name.starts_with(package.name.local()))
                .map(Ok)
                .ok_or_else(|| server.failure(DEPLOYMENT, "no name for the package")),
            Payload::Fault(fault) => refusal(&fault)
                .map(Err)
                .ok_or_else(|| server.failure(DEPLOYMENT, &fault.reason.as_str())),
        }
    }

    fn undeploy(&self, server: &Server, package: &str) -> Result<()> {
        let body = request("undeploy", &[("packageName", &escape_text(package))]);
        server.call(DEPLOYMENT, &body).map(drop)
    }

    fn instances(&self, server: &Server, process: Name) -> Result<Vec<Instance>> {
        let (filter, limit) = (format!("name={}", process.local()), MAX_INSTANCES.to_string());
        let parameters = [("filter", &*filter), ("order", "-started"), ("limit", &*limit)];
        let list = server.call(INSTANCES, &request("listInstancesSummary", &parameters))?;
        let is_ours = |info: &&Element| field(info, "pid").contains(process.local());
        let instance = |info| Instance {
            id: field(info, "iid"),
            is_running: field(info, "status") == "ACTIVE",
        };
        Ok(find(&list, "instance-info").into_iter().filter(is_ours).map(instance).collect())
    }

    fn terminate(&self, server: &Server, instance: &str) -> Result<()> {
        server.call(INSTANCES, &request("terminate", &[("iid", &escape_text(instance))])).map(drop)
    }

    /// Goes through the scopes, since the default store cannot list an instance's events.
    fn activities(&self, server: &Server, instance: &str) -> Result<Option<Vec<String>>> {
        let body = request("getInstanceInfo", &[("iid", &escape_text(instance))]);
        let mut scopes = scope_ids(&server.call(INSTANCES, &body)?, "root-scope");
        let mut names = Vec::new();
        while let Some(scope) = scopes.pop() {
            let parameters = [("sid", &*escape_text(&scope)), ("activityInfo", "true")];
            let info = server.call(INSTANCES, &request("getScopeInfoWithActivity", &parameters))?;
            let activities = find(&info, "activity-info").into_iter();
            let begun = activities.filter(|activity| field(activity, "status") != "ENABLED");
            names.extend(begun.map(|activity| field(activity, "name")));
            scopes.extend(scope_ids(&info, "child-ref"));
        }
        Ok(Some(names).filter(|names| !names.is_empty()))
    }

    fn coverage_help(&self) -> &'static str {
        "see that the engine stores its instances' events, and does not clean them up"
    }

    fn fault(&self, fault: &Fault, response: &Response) -> Result<Option<Fault>> {
        let reason = fault.reason.as_str();
        Ok(match fault_name(response) {
            Some(name) if [ns::BPEL, RECOVERY].contains(&name.namespace()) => {
                Some(Fault::of_process(name, None))
            }
            Some(name) => Some(Fault::of_process(name, Some(&fault.detail))),
            None if reason.contains("Timeout or execution error when waiting") => None,
            None if reason.contains("Message exchange failure") => {
                Some(Fault::server("the process ended without replying"))
            }
            None => return Err(Diagnostic::new(format!("the engine fails: {reason}")).external()),
        })
    }
}
