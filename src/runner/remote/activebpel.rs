//! ActiveBPEL 4.1, through its `ActiveBpelAdmin` service.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::admin::{Instance, Product, Server, field, find};
use super::package::{self, Package, Resource};
use super::ports::{self, Role};
use crate::diagnostic::{Diagnostic, Result};
use crate::soap::Fault;
use crate::soap::client::Response;
use crate::xml::{Element, Name, escape_attribute, escape_text, ns};

const SERVICE: &str = "ActiveBpelAdmin";
const ADMIN: &str =
    "http://schemas.active-endpoints.com/activebpeladmin/2007/01/activebpeladmin.xsd";
const CATALOG: &str = "http://schemas.active-endpoints.com/catalog/2006/07/catalog.xsd";
const DESCRIPTOR: &str = "http://schemas.active-endpoints.com/pdd/2006/08/pdd.xsd";
const XSLT: &str = "http://www.w3.org/1999/XSL/Transform";
const AXIS: &str = "http://xml.apache.org/axis/";

/// The `state` of an instance that has completed, and of one that has faulted or was terminated.
const ENDED: [&str; 2] = ["3", "4"];

pub struct ActiveBpel;

fn call(server: &Server, operation: &str, content: &str) -> Result<Element> {
    server.call(SERVICE, &format!(r#"<{operation} xmlns="{ADMIN}">{content}</{operation}>"#))
}

/// Gives the summary. Whatever had the archive's name is undeployed first.
fn upload(server: &Server, archive: &str, files: &[(String, String)]) -> Result<Element> {
    let zip = package::zip_in_base64(files)?;
    let content = format!("<bprFilename>{archive}.bpr</bprFilename><base64File>{zip}</base64File>");
    let summary = field(&call(server, "deployBprInput", &content)?, "response");
    Element::parse(&summary).map_err(|_| server.failure(SERVICE, "no summary of the deployment"))
}

/// A file's key in the catalog, which all the archives of an engine share.
fn key(package: &str, file: &str) -> String {
    format!("project:/{package}/{file}")
}

fn catalog(entries: &str) -> (String, String) {
    ("META-INF/catalog.xml".into(), format!(r#"<catalog xmlns="{CATALOG}">{entries}</catalog>"#))
}

fn descriptors(package: &Package) -> [(String, String); 2] {
    let (mut entries, mut references) = (String::new(), String::new());
    let rank = |file: &&Resource| [".xsl", ".xsd"].map(|end| file.name.ends_with(end));
    for file in package.resources.iter().sorted_by_key(rank) {
        let namespace = format!(r#"namespace="{}""#, escape_attribute(&file.namespace));
        let stylesheet = format!(r#"typeURI="{XSLT}""#);
        let (kind, typed, named) = match file.name.rsplit('.').next() {
            Some("wsdl") => ("wsdl", "", &namespace),
            Some("xsd") => ("schema", "", &namespace),
            _ => ("other", &*stylesheet, &stylesheet),
        };
        let location = format!(r#"location="{}""#, key(package.name.local(), &file.name));
        entries += &format!(r#"<{kind}Entry {location} classpath="{}" {typed}/>"#, file.name);
        references += &format!("<{kind} {named} {location}/>");
    }
    let links = package.roles.iter().chunk_by(|role| role.link);
    let links = links.into_iter().map(|(link, roles)| {
        let roles = roles.map(bind).join("");
        format!(r#"<partnerLink name="{}">{roles}</partnerLink>"#, escape_attribute(link))
    });
    let descriptor = format!(
        r#"<process xmlns="{DESCRIPTOR}" xmlns:wsa="{}" xmlns:p="{}" name="p:{}" location="{}">
<partnerLinks>{}</partnerLinks>
<references>{references}</references>
</process>"#,
        ns::ADDRESSING_2003,
        escape_attribute(package.name.namespace()),
        package.name.local(),
        package::PROCESS_FILE,
        links.collect::<String>(),
    );
    [catalog(&entries), ("process.pdd".into(), descriptor)]
}

fn bind(role: &Role) -> String {
    let Some(address) = &role.mock else {
        let binding = match role.operations.first().map(|bound| &bound.input) {
            Some(input) if input.wrapper.is_some() && input.is_encoded => "RPC",
            Some(input) if input.wrapper.is_some() => "RPC-LIT",
            _ => "MSG",
        };
        return format!(
            r#"<myRole allowedRoles="" binding="{binding}" service="{}"/>"#,
            role.service
        );
    };
    if role.is_assigned {
        return r#"<partnerRole endpointReference="dynamic" invokeHandler="default:Address"/>"#
            .into();
    }
    let own = (ports::NAMESPACE, &*role.service, ports::PORT);
    let declared = role.declared.as_ref();
    let (namespace, service, port) =
        declared.map_or(own, |(service, port)| (service.namespace(), service.local(), port));
    format!(
        r#"<partnerRole endpointReference="static" invokeHandler="default:Address">
<wsa:EndpointReference><wsa:Address>{}</wsa:Address>
<wsa:ServiceName xmlns:s="{}" PortName="{}">s:{}</wsa:ServiceName>
</wsa:EndpointReference></partnerRole>"#,
        escape_text(address),
        escape_attribute(namespace),
        escape_attribute(port),
        escape_text(service),
    )
}

/// Why an archive was not deployed. A count of zero errors does not say that it was.
fn refusal(summary: &Element) -> Option<String> {
    static FILE_NAMES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^(\[[^\]]*\] )*|\S*\.bpr\b").expect("the pattern is valid"));
    let processes = find(summary, "deploymentInfo");
    let is_deployed =
        |info: &&Element| info.attribute("", "deployed").is_some_and(|it| it.as_str() == "true");
    if !processes.is_empty() && processes.iter().all(is_deployed) {
        return None;
    }
    let log = field(summary, if processes.is_empty() { "globalMessages" } else { "log" });
    let reasons = log.lines().filter(|line| !line.contains("Added resource mapped"));
    let reasons = reasons.map(|line| FILE_NAMES.replace_all(line, "")).join("; ");
    Some(if reasons.is_empty() { "it gives no reason".into() } else { reasons })
}

/// The activities that a log shows beginning, unless it is empty or has had its middle cut out.
fn executed(log: &str) -> Option<Vec<String>> {
    static EXECUTING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m) : Executing \[.*\[@name='([^']*)'\](\[instance\(\)=\d+\])?\]\s*$")
            .expect("the pattern is valid")
    });
    let is_whole = !log.is_empty() && !log.lines().any(|line| line.trim().starts_with("****"));
    is_whole.then(|| EXECUTING.captures_iter(log).map(|found| found[1].into()).unique().collect())
}

impl Product for ActiveBpel {
    fn name(&self) -> &'static str {
        "activebpel"
    }

    fn services(&self) -> [&'static str; 2] {
        ["/active-bpel", "services"]
    }

    fn stylesheet_uri(&self, package: &str, file: &str) -> String {
        key(package, file)
    }

    fn deploy(
        &self,
        server: &Server,
        archive: &str,
        mut package: Package,
    ) -> Result<Result<String, String>> {
        if package.roles.iter().any(|role| role.mock.is_some() && role.declared.is_none()) {
            package.add_ports();
        }
        let summary = upload(server, archive, &package.files(descriptors(&package)))?;
        Ok(refusal(&summary).map_or_else(|| Ok(archive.into()), Err))
    }

    /// There is no call for this, but an empty archive replaces the one of its name.
    fn undeploy(&self, server: &Server, archive: &str) -> Result<()> {
        upload(server, archive, &[catalog("")]).map(drop)
    }

    fn instances(&self, server: &Server, process: Name) -> Result<Vec<Instance>> {
        let filter = format!(
            r#"<filter><processName xmlns:p="{}">p:{}</processName><processState>0</processState></filter>"#,
            escape_attribute(process.namespace()),
            process.local(),
        );
        let list = call(server, "getProcessListInput", &filter)?;
        let is_ours =
            |row: &&Element| field(row, "name").rsplit(':').next() == Some(process.local());
        let instance = |row| Instance {
            id: field(row, "processId"),
            is_running: !ENDED.contains(&&*field(row, "state")),
        };
        Ok(find(&list, "item").into_iter().filter(is_ours).map(instance).collect())
    }

    fn terminate(&self, server: &Server, instance: &str) -> Result<()> {
        call(server, "terminateProcessInput", &pid(instance)).map(drop)
    }

    fn activities(&self, server: &Server, instance: &str) -> Result<Option<Vec<String>>> {
        Ok(executed(&field(&call(server, "getProcessLogInput", &pid(instance))?, "response")))
    }

    fn coverage_help(&self) -> &'static str {
        "set `Logging` to `urn:ae:full` in aeEngineConfig.xml; a log over 512 KiB is served in part"
    }

    fn fault(&self, fault: &Fault, _: &Response) -> Result<Option<Fault>> {
        let (code, reason) = (fault.code, fault.reason.as_str());
        if code.is(AXIS, "Server.NoService") {
            return Err(Diagnostic::new("the engine has lost a deployed process").external());
        }
        // The engine's own faults hold ids, host names and stack traces.
        let is_engines = [AXIS, ns::BPEL].contains(&code.namespace())
            || code.is(ns::SOAP_11, "Server.userException");
        Ok(match is_engines {
            true if reason.contains("Timeout waiting for reply") => None,
            true => Some(Fault::of_process(code, None)),
            false => Some(fault.clone()),
        })
    }
}

fn pid(instance: &str) -> String {
    format!("<pid>{}</pid>", escape_text(instance))
}
