//! A server that is not ours: spyne, with and without planted faults.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use super::{assert_failures, failures};
use crate::support::{BINARY, Outcome, Project, checkout};

struct Shop {
    child: Child,
    url: String,
    project: Project,
}

impl Shop {
    fn with_fault(fault: &str) -> Self {
        Self::start(Project::copy_of(&checkout("tests/probe")), fault)
    }

    fn start(project: Project, fault: &str) -> Self {
        // Debian's packages are seen only by Debian's Python.
        let mut python = Command::new("/usr/bin/python3");
        python.args(["shop.py", fault]).current_dir(project.path(""));
        let mut child = python.stdout(Stdio::piped()).spawn().unwrap();
        let url = BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        Self { child, url, project }
    }

    fn probe(&self, options: &str) -> Outcome {
        let url = &self.url;
        self.project
            .run(&format!("probe {url}?wsdl --endpoint {url} --format json --cases 60 {options}"))
    }

    #[track_caller]
    fn assert_is_empty(&self) {
        let property =
            "[[probe.property]]\nname = 'empty'\noperation = 'stock'\nexpect = '$reply = 0'";
        self.project.write("empty.toml", property);
        assert_failures(self.probe("--settings empty.toml --operation stock"), &[]);
    }
}

impl Drop for Shop {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

#[test]
#[ignore = "needs python3-spyne"]
fn a_correct_service_passes_and_is_left_as_it_was() {
    let shop = Shop::with_fault("none");
    let result = assert_failures(shop.probe("--settings shop.toml"), &[]);
    assert_eq!(result["warnings"], serde_json::json!([]));
    shop.assert_is_empty();
}

#[test]
#[ignore = "needs python3-spyne"]
fn faults_of_schema_and_logic_are_shrunk_to_their_borders() {
    let schema = Shop::with_fault("schema").probe("--operation quote");
    assert_failures(schema, &[("701", "schema at /quoteResponse/total")]);
    let logic = Shop::with_fault("logic").probe("--settings shop.toml --operation quote");
    assert_failures(logic, &[("125", "relation twice"), ("250", "property ten-a-book")]);
}

#[test]
#[ignore = "needs python3-spyne"]
fn faulty_updates_and_deletes_are_shrunk_to_the_shortest_sequence() {
    for (fault, reason) in [("update", "`copies` is"), ("delete", "is not gone")] {
        let shop = Shop::with_fault(fault);
        let result = shop.probe("--settings shop.toml").exits(1).json();
        assert!(failures(&result)[0].1.contains(reason), "{result}");
        // The create, its read, and the faulty call.
        let earlier = result["failures"][0]["earlier"].as_array().unwrap();
        assert_eq!(earlier.len(), 3, "{result}");
        match fault {
            "update" => shop.assert_is_empty(),
            _ => assert!(earlier[0].as_str().unwrap().contains("copies>41<"), "{result}"),
        }
    }
}

#[test]
#[ignore = "needs python3-spyne and openssl"]
fn a_certificate_must_be_trusted() {
    let project = Project::copy_of(&checkout("tests/probe"));
    let request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=shop -keyout key -out crt \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    let mut openssl = Command::new("openssl");
    openssl.args(request.split_whitespace()).current_dir(project.path(""));
    assert!(openssl.output().unwrap().status.success());
    let shop = Shop::start(project, "none");
    shop.probe("").exits(3).says(&["certificate"]);
    let (mut trusting, url) = (Command::new(BINARY), &shop.url);
    trusting
        .args(format!("probe {url}?wsdl --endpoint {url} --operation stock --cases 2").split(' '));
    let output =
        trusting.env("SSL_CERT_FILE", "crt").current_dir(shop.project.path("")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}
