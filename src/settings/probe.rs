//! The `[probe]` table as it is written.

use std::num::NonZero;
use std::path::PathBuf;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Spanned, Table};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Probe {
    pub endpoint: Option<Spanned<String>>,
    /// The name of a port or a port type.
    pub port: Option<String>,
    pub operations: Vec<String>,
    /// Calls a second.
    pub rate: Option<f64>,
    #[serde(rename = "property")]
    pub properties: Vec<Property>,
    #[serde(rename = "archetype")]
    pub archetypes: Vec<Archetype>,
    pub access: Option<Spanned<Access>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[probe.property]] table")]
pub struct Property {
    pub name: Spanned<String>,
    pub operation: Spanned<String>,
    pub when: Option<Spanned<String>>,
    pub expect: Spanned<String>,
}

/// The operations that keep one kind of record.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[probe.archetype]] table")]
pub struct Archetype {
    pub create: Spanned<String>,
    pub read: Spanned<String>,
    pub update: Option<Spanned<String>>,
    pub delete: Option<Spanned<String>>,
    /// The local name of the field that identifies a record.
    pub key: Spanned<String>,
    /// Whether an answer says that there is no such record.
    pub gone: Option<Spanned<String>>,
    /// The local names of fields that the service may change by itself.
    #[serde(default)]
    pub ignore: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Access {
    pub key: Option<Spanned<PathBuf>>,
    pub certificate: Option<PathBuf>,
    pub issuer: Option<String>,
    pub audience: Option<String>,
    pub role_attribute: Option<String>,
    /// A program and its arguments.
    pub token_command: Vec<String>,
    /// Whether an answer means "access denied".
    pub denied: Option<Spanned<String>>,
    pub repeats: Option<NonZero<u16>>,
    pub policy: Option<Spanned<PathBuf>>,
    pub roles: Vec<String>,
    /// What the policy calls the service.
    pub resource: Option<String>,
    /// Further attributes of the policy's requests, by their ids.
    pub attributes: IndexMap<String, String>,
    /// The request of each operation, for calls that have none of their own.
    pub payloads: Table<Spanned<String>>,
    #[serde(rename = "call")]
    pub calls: Vec<Call>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[probe.access.call]] table")]
pub struct Call {
    pub role: String,
    pub operation: Spanned<String>,
    pub payload: Option<Spanned<String>>,
    pub expect: Effect,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Permit,
    Deny,
}
