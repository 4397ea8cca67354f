//! A stand-in for an engine. It speaks the management protocol, and runs each package that it is
//! sent with `serve`, at the addresses in the package's descriptor. It keeps no execution log.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard};

use bpelmorph::files::Files;
use bpelmorph::soap::client::parse_url;
use bpelmorph::soap::{self, Payload, Version};
use bpelmorph::wsdl::Contracts;
use bpelmorph::xml::{Element, escape_text, ns};

use super::host::{Answer, capture, captures, host, unpack};
use crate::serve::{CLIENT, RUNTIME};
use crate::support::{BINARY, Project};

pub struct StandIn {
    /// The options that choose it.
    pub options: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    /// By the name that undeploys them.
    pub deployed: BTreeMap<String, Deployed>,
    pub deployments: usize,
    /// The number of deployments after which it is down.
    pub lifetime: Option<usize>,
    instances: usize,
}

pub struct Deployed {
    process: String,
    /// The URL behind each service.
    services: BTreeMap<String, String>,
    instances: Vec<usize>,
    server: Child,
    _folder: Project,
}

impl Drop for Deployed {
    fn drop(&mut self) {
        self.server.kill().unwrap();
        self.server.wait().unwrap();
    }
}

impl StandIn {
    pub fn start(engine: &'static str) -> Self {
        let state = Arc::<Mutex<State>>::default();
        let (path, shared) = (
            if engine == "ode" { "/ode/processes" } else { "/active-bpel/services" },
            state.clone(),
        );
        let origin = host(path, move |service, body| {
            let mut state = shared.lock().unwrap();
            match service {
                _ if state.lifetime.is_some_and(|most| state.deployments > most) => {
                    (503, "down".into())
                }
                "ActiveBpelAdmin" => (200, envelope(&state.as_activebpel(body))),
                "DeploymentService" | "InstanceManagement" => (200, envelope(&state.as_ode(body))),
                _ => {
                    let url = state.start_instance(service);
                    drop(state);
                    forward(&url, body, engine)
                }
            }
        });
        Self { options: format!("--engine {engine} --engine-url {origin}"), state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        _ = self.state.lock().map(|mut state| state.deployed.clear());
    }
}

pub fn envelope(body: &str) -> String {
    format!(r#"<s:Envelope xmlns:s="{}"><s:Body>{body}</s:Body></s:Envelope>"#, ns::SOAP_11)
}

/// Passes a request on, and gives a fault the form that the engine would.
fn forward(url: &str, body: &str, engine: &str) -> Answer {
    let posting = CLIENT.post(parse_url(url).unwrap(), "", Version::Soap11, body.into());
    let Ok(response) = RUNTIME.block_on(posting) else { return (503, "undeployed".into()) };
    match soap::read(&response.body).map(|(envelope, _)| envelope.payload) {
        Ok(Payload::Fault(fault)) if engine == "ode" => {
            let (namespace, local) = (fault.code.namespace(), fault.code.local());
            let detail: String = fault.detail.elements().map(Element::to_string).collect();
            let prefix = format!("axis2ns{}", capture(r":(\d+)/", url));
            let reason = format!(
                r#"<faultstring xmlns:{prefix}="{namespace}">{prefix}:{local}</faultstring>"#
            );
            (
                500,
                envelope(&format!(
                    "<s:Fault><faultcode>s:Server</faultcode>{reason}<detail>{detail}</detail></s:Fault>"
                )),
            )
        }
        Ok(_) => (200, String::from_utf8(response.body).unwrap()),
        Err(_) => (response.status.as_u16(), String::new()),
    }
}

impl State {
    fn as_activebpel(&mut self, body: &str) -> String {
        let response = if body.contains("<deployBprInput") {
            let (archive, files) = (capture("<bprFilename>(.*?)<", body), unpack(body));
            self.deployed.remove(&archive);
            let Some(descriptor) = files.get("process.pdd") else {
                return "<response>&lt;deploymentSummary/></response>".into();
            };
            let links =
                captures(r#"(?s)<partnerLink name="(.*?)">(.*?)</partnerLink>"#, descriptor);
            let [partners, services] =
                ["<wsa:Address>(.*?)<", r#" service="(.*?)""#].map(|pattern| {
                    let find = |[link, roles]: &[String; 2]| {
                        captures(pattern, roles).pop().map(|[found]| [link.clone(), found])
                    };
                    links.iter().filter_map(find).collect::<Vec<_>>()
                });
            self.deploy(archive, &files, &partners, &services);
            escape_text(
                r#"<deploymentSummary><deploymentInfo deployed="true"/></deploymentSummary>"#,
            )
            .into()
        } else if body.contains("<getProcessListInput") {
            let process = capture(r">p:(\w+)</processName", body);
            let row = |id| {
                format!(
                    "<item><name>p:{process}</name><processId>{id}</processId><state>3</state></item>"
                )
            };
            self.instances_of(&process).map(row).collect()
        } else {
            String::new()
        };
        format!("<response>{response}</response>")
    }

    fn as_ode(&mut self, body: &str) -> String {
        let response = match &*capture(r"<s:Body><p:(\w+)", body) {
            "deploy" => {
                let name = format!("{}-{}", capture("<name>(.*?)<", body), self.deployments);
                let files = unpack(body);
                let roles = |tag| {
                    captures(
                        &format!(r#"<{tag} partnerLink="(.*?)"><service name="s:(\w+)""#),
                        &files["deploy.xml"],
                    )
                };
                let address = |[link, service]: [String; 2]| {
                    [
                        link,
                        capture(
                            &format!(r#"<service name="{service}">.*?location="(.*?)""#),
                            &files["ports.wsdl"],
                        ),
                    ]
                };
                let partners: Vec<_> = roles("invoke").into_iter().map(address).collect();
                self.deploy(name.clone(), &files, &partners, &roles("provide"));
                format!("<name>{name}</name>")
            }
            "undeploy" => {
                self.deployed.remove(&capture("<packageName>(.*?)<", body)).is_some().to_string()
            }
            "listInstancesSummary" => {
                let process = capture("<filter>name=(.*?)<", body);
                let row = |id| {
                    format!(
                        "<instance-info><iid>{id}</iid><pid>{process}-1</pid><status>COMPLETED</status></instance-info>"
                    )
                };
                self.instances_of(&process).map(row).collect()
            }
            _ => String::new(),
        };
        format!("<response>{response}</response>")
    }

    /// `partners` are links with their addresses, and `services` links with their services' names.
    fn deploy(
        &mut self,
        name: String,
        files: &BTreeMap<String, String>,
        partners: &[[String; 2]],
        services: &[[String; 2]],
    ) {
        let folder = Project::empty();
        files.iter().for_each(|(file, text)| _ = folder.write(file, text));
        if files.contains_key("ports.wsdl") {
            let ports = Contracts::read(&[folder.path("ports.wsdl")], &Files::new(folder.path("")))
                .unwrap();
            assert!(ports.problems.is_empty() && ports.flaws.is_empty(), "{}", files["ports.wsdl"]);
        }
        let mut server = Command::new(BINARY)
            .args(["serve", "process.bpel", "--listen", "127.0.0.1:0"])
            .args(partners.iter().map(|[link, address]| format!("--partner={link}={address}")))
            .current_dir(folder.path(""))
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let lines = BufReader::new(server.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let urls = lines.take_while(|line| line != "ready").collect::<Vec<_>>().join("\n");
        let locate = |[link, service]: &[String; 2]| {
            (service.clone(), capture(&format!("(?m)^{link} (.*)"), &urls))
        };
        let process = capture(r#"name="(bpelmorph\w+)""#, &files["process.bpel"]);
        let services = services.iter().map(locate).collect();
        self.deployed.insert(
            name,
            Deployed { process, services, instances: Vec::new(), server, _folder: folder },
        );
        self.deployments += 1;
    }

    fn instances_of(&self, process: &str) -> impl Iterator<Item = usize> {
        self.deployed
            .values()
            .filter(move |it| it.process == process)
            .flat_map(|it| it.instances.clone())
    }

    fn start_instance(&mut self, service: &str) -> String {
        let deployed =
            self.deployed.values_mut().find(|it| it.services.contains_key(service)).unwrap();
        self.instances += 1;
        deployed.instances.push(self.instances);
        deployed.services[service].clone()
    }
}
