//! `serve`, through the binary, with clients and partners on loopback.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use axum::Router;
use axum::response::Redirect;
use axum::routing::post;
use bpelmorph::soap::client::{Client, parse_url};
use bpelmorph::soap::{self, Envelope, Payload, Version};
use bpelmorph::xml::{Element, Name, ns};
use tokio::runtime::Runtime;

use crate::constructs::process_text;
use crate::support::{BINARY, Project, checkout};

pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
pub static CLIENT: LazyLock<Client> =
    LazyLock::new(|| Client::new(Duration::from_secs(60)).unwrap());

pub struct Server {
    child: Child,
    pub url: String,
    _project: Project,
}

impl Server {
    pub fn start(project: Project, arguments: &str) -> Self {
        let mut child = Command::new(BINARY)
            .args(["serve", "--listen", "127.0.0.1:0"])
            .args(arguments.split_whitespace())
            .current_dir(project.path(""))
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let lines = BufReader::new(child.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let links: Vec<_> = lines.take_while(|line| line != "ready").collect();
        let url =
            links.first().expect("an inbound link is printed").split_once(' ').unwrap().1.into();
        Self { child, url, _project: project }
    }

    /// Serves activities that are written as the cases of `tests/constructs` are.
    fn of(activities: &str, arguments: &str) -> Self {
        Self::start(project(activities), &format!("process.bpel {arguments}"))
    }

    /// The HTTP status, then the reply's text, or the fault's code and reason.
    fn post(&self, version: Version, body: String) -> String {
        let response = RUNTIME
            .block_on(CLIENT.post(parse_url(&self.url).unwrap(), "", version, body))
            .unwrap();
        let status = response.status.as_u16();
        let Ok((envelope, answered_in)) = soap::read(&response.body) else {
            return status.to_string();
        };
        assert_eq!(answered_in, version);
        match envelope.payload {
            Payload::Data(data) => format!("{status} {}", data.text()),
            Payload::Fault(fault) => format!("{status} {}: {}", fault.code.local(), fault.reason),
        }
    }

    fn send(&self, operation: &str, value: &str) -> String {
        self.post(Version::Soap11, request(Version::Soap11, operation, value))
    }

    #[cfg(unix)]
    fn stop(&mut self) -> (Option<i32>, String) {
        let kill = format!("kill -TERM {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        let mut log = String::new();
        self.child.stderr.take().unwrap().read_to_string(&mut log).unwrap();
        (self.child.wait().unwrap().code(), log)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn project(activities: &str) -> Project {
    let project = Project::copy_of(&checkout("tests/constructs"));
    project.write("process.bpel", process_text(activities));
    project
}

fn request(version: Version, operation: &str, value: &str) -> String {
    let parts = soap::literal([Element::leaf(Name::unqualified("v"), value)]);
    soap::write(&parts.into(), version, Some(Name::new("urn:t", operation)))
}

/// Serves a mock, and gives its URL.
pub fn mock(routes: Router) -> String {
    let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    RUNTIME.spawn(axum::serve(listener, routes).into_future());
    url
}

fn get(url: &str) -> String {
    String::from_utf8(RUNTIME.block_on(CLIENT.get(url.parse().unwrap())).unwrap().body).unwrap()
}

const ECHO: &str = r#"<start/><show>$in.v</show><answer to="start"/>"#;
const RELAY: &str = r#"<start/><invoke partnerLink="partner" operation="start" inputVariable="in" outputVariable="out"/>
    <show>concat('via ', $out.v)</show><answer to="start"/>"#;
const TWO_STEPS: &str = r#"<start/><answer to="start"/>
    <receive partnerLink="client" operation="ask" variable="in"><correlations><correlation set="key"/></correlations></receive>
    <say>done</say><answer to="ask"/>"#;

#[test]
fn a_request_is_answered_in_its_own_version_of_soap() {
    let server = Server::of(ECHO, "");
    for version in [Version::Soap11, Version::Soap12] {
        assert_eq!(server.post(version, request(version, "start", "R&D")), "200 R&D");
    }
}

#[test]
fn a_bad_request_gets_a_fault_and_the_server_carries_on() {
    let server = Server::of(ECHO, "--max-request-size 1000000");
    let good = request(Version::Soap11, "start", "1");
    let header =
        r#"<soapenv:Header><secret soapenv:mustUnderstand="1"/></soapenv:Header><soapenv:Body>"#;
    for (body, expected) in [
        (String::new(), "500 Client: malformed XML"),
        (good[..good.len() - 9].into(), "500 Client: malformed XML"),
        ("<html/>".into(), "500 Client: html is not a SOAP envelope"),
        ("<a>".repeat(50_000) + &"</a>".repeat(50_000), "500 Client: elements nest deeper"),
        (good.replace("?>", r#"?><!DOCTYPE a [<!ENTITY e "x">]>"#), "500 Client: SOAP forbids"),
        (request(Version::Soap11, "ask", "1"), "500 Client: {urn:t}ask fits none"),
        (good.replace("<soapenv:Body>", header), "500 MustUnderstand"),
        (
            request(Version::Soap11, "start", &"x".repeat(8 << 20)),
            "500 Client: the request is over the limit",
        ),
    ] {
        let answer = server.post(Version::Soap11, body);
        assert!(answer.starts_with(expected), "{answer}");
        assert_eq!(server.send("start", "1"), "200 1");
    }
    assert!(server.post(Version::Soap12, "<".into()).starts_with("400 Client"));
}

#[test]
fn a_partner_is_called_where_the_option_says() {
    let partner = Server::of(ECHO, "");
    let server = Server::of(RELAY, &format!("--partner partner={}", partner.url));
    assert_eq!(server.send("start", "1"), "200 via 1");
    drop(partner);
    assert!(server.send("start", "1").starts_with("500 partnerFailure"));
}

#[test]
fn a_partner_with_no_address_faults() {
    assert!(Server::of(RELAY, "").send("start", "1").starts_with("500 uninitializedPartnerRole"));
}

#[test]
fn a_redirect_is_followed_only_within_its_origin() {
    let reply = post(async || request(Version::Soap11, "startResponse", "moved"));
    let elsewhere = mock(Router::new().route("/", reply.clone()));
    let routes = Router::new()
        .route("/", reply)
        .route("/near", post(async || Redirect::temporary("/")))
        .route("/far", post(async move || Redirect::temporary(&elsewhere)));
    let partner = mock(routes);
    let through =
        |path| Server::of(RELAY, &format!("--partner partner={partner}/{path}")).send("start", "1");
    assert_eq!(through("near"), "200 via moved");
    assert!(through("far").starts_with("500 partnerFailure"));
}

#[test]
fn an_endless_instance_is_ended_and_others_go_on() {
    for body in ["<empty/>", "<sleep>0</sleep>"] {
        let endless = format!(
            "<start/><while><condition>$in.v = 'loop'</condition>{body}</while><answer to=\"start\"/>"
        );
        let server = Server::of(&endless, "--max-steps 20000");
        assert!(server.send("start", "loop").starts_with("500 processTerminated"));
        assert_eq!(server.send("start", "1"), "200 ");
    }
}

#[test]
fn at_the_limit_of_instances_only_new_ones_are_refused() {
    let server = Server::of(TWO_STEPS, "--max-instances 1");
    assert_eq!(server.send("start", "a"), "200 ");
    assert_eq!(server.send("start", "b"), "500 Server: the limit of 1 live instances is reached");
    assert_eq!(server.send("ask", "a"), "200 done");
    assert_eq!(server.send("start", "b"), "200 ");
}

#[test]
fn a_request_that_no_instance_receives_expires() {
    let answer = Server::of(TWO_STEPS, "--timeout 1").send("ask", "nobody");
    assert!(answer.starts_with("500 Client: no instance received"), "{answer}");
}

#[test]
fn the_wsdl_and_its_imports_point_at_the_server() {
    let project = project(ECHO);
    let service = r#"<definitions targetNamespace="urn:s" xmlns:s="urn:s" xmlns:t="urn:t"
        xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:soap="http://schemas.xmlsoap.org/wsdl/soap/">
        <import namespace="urn:t" location="contract.wsdl"/>
        <binding name="B" type="t:Service"><soap:binding style="rpc"/></binding>
        <service name="S"><port name="P" binding="s:B"><soap:address location="unknown"/></port></service></definitions>"#;
    let import = format!(
        r#"<import namespace="urn:s" location="service.wsdl" importType="{}"/><partnerLinks>"#,
        ns::WSDL
    );
    project.write("service.wsdl", service).edit("process.bpel", "<partnerLinks>", &import);
    let server = Server::start(project, "process.bpel");
    let wsdl = Element::parse(&get(&format!("{}?WSDL", server.url))).unwrap();
    let location =
        |tag: Option<&Element>| tag.unwrap().attribute("", "location").unwrap().to_string();
    assert_eq!(
        location(wsdl.child("service").unwrap().child("port").unwrap().child("address")),
        server.url
    );
    assert!(get(&location(wsdl.child("import"))).contains(r#"<portType name="Service">"#));
}

#[test]
#[cfg(unix)]
fn a_signal_stops_it_cleanly() {
    let mut server = Server::of(TWO_STEPS, "--partner partner=http://127.0.0.1:1/unused");
    assert_eq!(server.send("start", "a"), "200 ");
    let (status, log) = server.stop();
    assert_eq!(status, Some(0));
    assert!(log.contains("http://127.0.0.1:1/unused"), "{log}");
}

#[test]
fn unusable_options_are_refused() {
    for (options, message) in [
        ("--partner partnr=http://127.0.0.1:1/", "did you mean `partner`?"),
        ("--partner partner=file:///a", "not an http or https URL"),
        ("--partner partner", "NAME=URL"),
        ("--listen nonsense", "cannot listen on nonsense"),
    ] {
        project(ECHO).run(&format!("serve process.bpel {options}")).exits(2).says(&[message]);
    }
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "makes 100,000 requests"]
fn sixty_four_clients_get_their_own_replies_in_flat_memory() {
    fn message(body: &str) -> String {
        let body = body.replacen('>', r#" xmlns="urn:example:loan">"#, 1);
        soap::write(
            &Envelope::from(soap::literal([Element::parse(&body).unwrap()])),
            Version::Soap11,
            None,
        )
    }
    // An odd amount is risky, and the approver accepts multiples of 3.
    let amount = |request: String| {
        let body = soap::read(request.as_bytes()).unwrap().0.payload.view();
        body.child("request").unwrap().child("amount").unwrap().text().to_number() as usize
    };
    let assess = async move |body| {
        message(&format!("<risk><level>{}</level></risk>", ["low", "high"][amount(body) % 2]))
    };
    let approve = async move |body| {
        message(&format!("<approval><accept>{}</accept></approval>", amount(body) % 3 == 0))
    };
    let partners =
        mock(Router::new().route("/assessor", post(assess)).route("/approver", post(approve)));
    let options = format!(
        "loan.bpel --partner assessor={partners}/assessor --partner approver={partners}/approver"
    );
    let server = &Server::start(Project::corpus("loan-approval"), &options);
    let client = |first: usize| {
        for amount in (first..=20_000).step_by(64) {
            let request = format!(
                "<request><firstName>Ann</firstName><name>Lee</name><amount>{amount}</amount></request>"
            );
            let is_accepted = (amount < 10_000 && amount % 2 == 0) || amount % 3 == 0;
            assert_eq!(
                server.post(Version::Soap11, message(&request)),
                format!("200 {is_accepted}")
            );
        }
    };
    let kilobytes = [(); 5].map(|()| {
        std::thread::scope(|scope| {
            (1..=64).for_each(|first| _ = scope.spawn(move || client(first)))
        });
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", server.child.id())).unwrap();
        status
            .split_whitespace()
            .skip_while(|word| *word != "VmRSS:")
            .nth(1)
            .unwrap()
            .parse::<u64>()
            .unwrap()
    });
    println!("resident kB after each 20,000 requests: {kilobytes:?}");
    assert!(kilobytes[4] < kilobytes[0] + 8_000);
}

/// A server of loan approval whose partners find every risk high and accept every loan, and how
/// often they have been called.
fn loan_server(project: Project, arguments: &str) -> (Server, Arc<AtomicUsize>) {
    let calls = Arc::new(AtomicUsize::new(0));
    let answer = |xml: &'static str| {
        let calls = calls.clone();
        post(async move || {
            calls.fetch_add(1, Ordering::Relaxed);
            loan_envelope(xml)
        })
    };
    let routes = Router::new()
        .route("/a", answer("<risk><level>high</level></risk>"))
        .route("/b", answer("<approval><accept>true</accept></approval>"));
    let url = mock(routes);
    let partners = format!("--partner assessor={url}/a --partner approver={url}/b");
    (Server::start(project, &format!(". {partners} {arguments}")), calls)
}

fn loan_envelope(xml: &str) -> String {
    let body = Element::parse(&format!("<body xmlns='urn:example:loan'>{xml}</body>")).unwrap();
    soap::write(&soap::literal(body.elements().cloned()).into(), Version::Soap11, None)
}

/// Asks for a loan of 5000, and gives the first lines of the log.
fn watch_a_loan(server: &mut Server, lines: usize) -> Vec<String> {
    let request =
        "<request><firstName>Al</firstName><name>Bo</name><amount>5000</amount></request>";
    assert_eq!(server.post(Version::Soap11, loan_envelope(request)), "200 true");
    let log = BufReader::new(server.child.stdout.as_mut().unwrap()).lines();
    log.take(lines).map(Result::unwrap).collect()
}

#[test]
fn follow_ups_of_a_served_request_get_the_recorded_answers() {
    let (mut server, calls) = loan_server(Project::corpus("loan-approval"), "--relations");
    let relations = [
        "MR2",
        "smaller-loan-stays-accepted",
        "low-risk-spares-the-review",
        "approver-has-the-last-word",
        "name-is-irrelevant",
    ];
    assert_eq!(
        watch_a_loan(&mut server, 5),
        relations.map(|it| format!("{it} is satisfied on request 1"))
    );
    assert_eq!(calls.load(Ordering::Relaxed), 2);
}

#[test]
fn a_live_endpoint_gets_the_follow_ups_of_a_named_operation() {
    let (live, calls) = loan_server(Project::corpus("loan-approval"), "");
    let project = Project::corpus("loan-approval");
    project.edit(
        "bpelmorph.toml",
        "$half.accepted and $half.reviews <= $source.reviews",
        "not($half.accepted)",
    );
    let mut server = Server::start(
        project,
        &format!(". --relations --endpoint {} --operation request", live.url),
    );
    let log = watch_a_loan(&mut server, 1);
    assert_eq!(
        log,
        ["smaller-loan-stays-accepted is violated on request 1: `not($half.accepted)` is false"]
    );
    assert_eq!(calls.load(Ordering::Relaxed), 4);
}
