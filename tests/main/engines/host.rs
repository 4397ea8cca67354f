//! An HTTP server on loopback that plays an engine, and what its scripts share.

use std::collections::BTreeMap;
use std::io::{Cursor, read_to_string};
use std::sync::Arc;

use axum::Router;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::routing::post;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use regex::Regex;

use crate::serve::RUNTIME;

/// An HTTP status and a body.
pub type Answer = (u16, String);

/// Serves `answer(service, body)` under an engine's path, and gives the server's origin.
pub fn host(path: &str, answer: impl Fn(&str, &str) -> Answer + Send + Sync + 'static) -> String {
    let answer = Arc::new(answer);
    let handler = move |Path(service): Path<String>, body: String| async move {
        let answering = RUNTIME.spawn_blocking(move || answer(&service, &body));
        let (status, body) = answering.await.unwrap();
        (StatusCode::from_u16(status).unwrap(), body)
    };
    let routes = Router::new().route(&format!("{path}/{{service}}"), post(handler));
    let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    RUNTIME.spawn(axum::serve(listener, routes).into_future());
    origin
}

/// The groups of each match.
pub fn captures<const N: usize>(pattern: &str, text: &str) -> Vec<[String; N]> {
    let pattern = Regex::new(pattern).unwrap();
    pattern.captures_iter(text).map(|found| found.extract().1.map(String::from)).collect()
}

#[track_caller]
pub fn capture(pattern: &str, text: &str) -> String {
    let [found] = captures(pattern, text).swap_remove(0);
    found
}

/// The files of the archive in a request to deploy.
pub fn unpack(request: &str) -> BTreeMap<String, String> {
    let bytes = BASE64_STANDARD.decode(capture(">(UEsD[^<]*)<", request)).unwrap();
    let mut zip = zip::ZipArchive::new(Cursor::new(bytes)).unwrap();
    let indices = 0..zip.len();
    let read = |index| {
        let file = zip.by_index(index).unwrap();
        (file.enclosed_name().unwrap().display().to_string(), read_to_string(file).unwrap())
    };
    indices.map(read).collect()
}
