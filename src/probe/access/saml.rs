//! Signed SAML 2.0 assertions.
//!
//! They are written directly in exclusive canonical form, so the text is what gets digested:
//! each namespace is declared where it is first used, attributes are sorted, and no tag is empty.

use std::path::Path;

use aws_lc_rs::rand::{SystemRandom, fill};
use aws_lc_rs::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use oxsdatatypes::{DateTime, DayTimeDuration};
use rustls_pki_types::pem::PemObject;
use rustls_pki_types::{CertificateDer, PrivateKeyDer};
use sha2::{Digest, Sha256};

use super::xacml::role_attribute;
use crate::diagnostic::{Diagnostic, Result, read_bytes};
use crate::settings::probe::Access;
use crate::xml::escape_text;

const SAML: &str = "urn:oasis:names:tc:SAML:2.0";
const DSIG: &str = "http://www.w3.org/2000/09/xmldsig#";
const EXCLUSIVE: &str = "http://www.w3.org/2001/10/xml-exc-c14n#";
const RSA_SHA256: &str = "http://www.w3.org/2001/04/xmldsig-more#rsa-sha256";
const SHA256: &str = "http://www.w3.org/2001/04/xmlenc#sha256";
const OUR_NAME: &str = "bpelmorph";
/// An assertion is valid from a minute ago, for clocks that lag, until five minutes from now.
const VALID_SECONDS: [i64; 2] = [-60, 300];

pub(super) struct Signer {
    key: RsaKeyPair,
    certificate: Option<CertificateDer<'static>>,
    issuer: String,
    audience: Option<String>,
    role_attribute: String,
}

impl Signer {
    pub fn load(folder: &Path, key: &Path, access: &Access) -> Result<Self> {
        let key = match PrivateKeyDer::from_pem_slice(&read_bytes(&folder.join(key))?) {
            Ok(PrivateKeyDer::Pkcs8(key)) => RsaKeyPair::from_pkcs8(key.secret_pkcs8_der()).ok(),
            Ok(PrivateKeyDer::Pkcs1(key)) => RsaKeyPair::from_der(key.secret_pkcs1_der()).ok(),
            _ => None,
        };
        let key = key.ok_or_else(|| {
            Diagnostic::new("this is not an unencrypted RSA key of 2048 bits or more, in PEM")
                .help("make one with `openssl req -x509 -newkey rsa:2048 -nodes -keyout KEY -out CERTIFICATE`")
        })?;
        let certificate = access.certificate.as_ref().map(|path| {
            let unusable = |_| Diagnostic::io("read", path, "it is not a certificate in PEM");
            CertificateDer::from_pem_slice(&read_bytes(&folder.join(path))?).map_err(unusable)
        });
        Ok(Self {
            key,
            certificate: certificate.transpose()?,
            issuer: access.issuer.as_deref().unwrap_or(OUR_NAME).into(),
            audience: access.audience.clone(),
            role_attribute: role_attribute(access).into(),
        })
    }

    pub fn assertion(&self, role: &str) -> Result<String> {
        let mut random = [0; 16];
        fill(&mut random).map_err(Diagnostic::new)?;
        let (id, now) = (format!("_{:032x}", u128::from_be_bytes(random)), DateTime::now());
        let [from, until] = VALID_SECONDS.map(|seconds| {
            now.checked_add_day_time_duration(DayTimeDuration::new(seconds)).unwrap_or(now)
        });
        let start = format!(
            "<saml:Assertion xmlns:saml=\"{SAML}:assertion\" ID=\"{id}\" IssueInstant=\"{now}\" \
             Version=\"2.0\"><saml:Issuer>{}</saml:Issuer>",
            text(&self.issuer),
        );
        let audience = self.audience.as_ref().map_or_else(String::new, |audience| {
            let audience = format!("<saml:Audience>{}</saml:Audience>", text(audience));
            format!("<saml:AudienceRestriction>{audience}</saml:AudienceRestriction>")
        });
        let rest = format!(
            "<saml:Subject><saml:NameID>{OUR_NAME}</saml:NameID>\
             <saml:SubjectConfirmation Method=\"{SAML}:cm:bearer\"></saml:SubjectConfirmation>\
             </saml:Subject>\
             <saml:Conditions NotBefore=\"{from}\" NotOnOrAfter=\"{until}\">{audience}</saml:Conditions>\
             <saml:AttributeStatement><saml:Attribute Name=\"{}\">\
             <saml:AttributeValue>{}</saml:AttributeValue></saml:Attribute></saml:AttributeStatement>\
             </saml:Assertion>",
            attribute(&self.role_attribute),
            text(role),
        );
        let signature = self.signature(&id, &format!("{start}{rest}"))?;
        Ok(format!("{start}{signature}{rest}"))
    }

    /// The enveloped signature of an element.
    fn signature(&self, id: &str, element: &str) -> Result<String> {
        let method =
            |name, algorithm: &str| format!("<ds:{name} Algorithm=\"{algorithm}\"></ds:{name}>");
        let signed = format!(
            "<ds:SignedInfo xmlns:ds=\"{DSIG}\">{}{}<ds:Reference URI=\"#{id}\">\
             <ds:Transforms>{}{}</ds:Transforms>{}<ds:DigestValue>{}</ds:DigestValue>\
             </ds:Reference></ds:SignedInfo>",
            method("CanonicalizationMethod", EXCLUSIVE),
            method("SignatureMethod", RSA_SHA256),
            method("Transform", &format!("{DSIG}enveloped-signature")),
            method("Transform", EXCLUSIVE),
            method("DigestMethod", SHA256),
            BASE64_STANDARD.encode(Sha256::digest(element)),
        );
        let mut value = vec![0; self.key.public_modulus_len()];
        let signing =
            self.key.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), signed.as_bytes(), &mut value);
        signing.map_err(Diagnostic::new)?;
        let key_info = self.certificate.as_ref().map_or_else(String::new, |certificate| {
            format!(
                "<ds:KeyInfo><ds:X509Data><ds:X509Certificate>{}</ds:X509Certificate></ds:X509Data></ds:KeyInfo>",
                BASE64_STANDARD.encode(certificate),
            )
        });
        Ok(format!(
            "<ds:Signature xmlns:ds=\"{DSIG}\">{signed}\
             <ds:SignatureValue>{}</ds:SignatureValue>{key_info}</ds:Signature>",
            BASE64_STANDARD.encode(value),
        ))
    }
}

fn text(text: &str) -> String {
    escape_text(text).replace("&#13;", "&#xD;")
}

fn attribute(value: &str) -> String {
    text(value)
        .replace("&gt;", ">")
        .replace('"', "&quot;")
        .replace('\t', "&#x9;")
        .replace('\n', "&#xA;")
}
