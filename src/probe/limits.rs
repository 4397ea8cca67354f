//! What may be asked of an endpoint. These are decisions on URLs alone: nothing here connects.

use std::net::IpAddr;
use std::time::Duration;

use reqwest::Url;

use crate::diagnostic::{Diagnostic, Result};

/// Calls a second, away from loopback.
const DEFAULT_RATE: f64 = 2.0;
const MAX_RATE: f64 = 20.0;
const MIN_RATE: f64 = 0.001;

#[derive(Debug, PartialEq)]
pub struct Limits {
    /// The operations that may be called; all, if it is empty.
    pub operations: Vec<String>,
    /// Calls a second.
    pub rate: Option<f64>,
}

impl Limits {
    pub fn new(endpoint: &Url, operations: Vec<String>, rate: Option<f64>) -> Result<Self> {
        if rate.is_some_and(|rate| !(MIN_RATE..f64::INFINITY).contains(&rate)) {
            let message = format!("a rate is a number of calls a second, from {MIN_RATE} up");
            return Err(Diagnostic::new(message));
        } else if is_loopback(endpoint) {
            return Ok(Self { operations, rate });
        }
        let away =
            |rule| Diagnostic::new(format!("{} is not on loopback, {rule}", shown(endpoint)));
        if operations.is_empty() {
            return Err(away("so only the operations that you name are called".into())
                .help("name each with --operation, if you may send it random requests"));
        } else if rate.is_some_and(|rate| rate > MAX_RATE) {
            return Err(away(format!("so the rate is at most {MAX_RATE} calls a second")));
        }
        Ok(Self { operations, rate: rate.or(Some(DEFAULT_RATE)) })
    }

    /// The least time from one call to the next.
    pub fn pause(&self) -> Duration {
        self.rate.map_or(Duration::ZERO, |rate| Duration::from_secs_f64(rate.recip()))
    }
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|it: IpAddr| it.to_canonical().is_loopback())
}

/// A URL without the parts that may hold a secret.
pub fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}
