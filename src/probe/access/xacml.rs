//! XACML 2.0 and 3.0 policies, as far as targets, rules and combining algorithms go.
//!
//! Anything else is refused when the policy is read, as is an attribute whose value is not known.
//! So no match is ever indeterminate.

use itertools::Itertools;

use crate::diagnostic::{Diagnostic, Place, Result};
use crate::settings::probe::{Access, Effect};
use crate::xml::{Document, Tag, trim};

const NAMESPACES: [&str; 2] = [
    "urn:oasis:names:tc:xacml:2.0:policy:schema:os",
    "urn:oasis:names:tc:xacml:3.0:core:schema:wd-17",
];
const STANDARD: &str = "urn:oasis:names:tc:xacml:";
const ROLE: &str = "urn:oasis:names:tc:xacml:2.0:subject:role";
const ACTION: &str = "urn:oasis:names:tc:xacml:1.0:action:action-id";
const RESOURCE: &str = "urn:oasis:names:tc:xacml:1.0:resource:resource-id";
/// Elements that have no bearing on a decision.
const REMARKS: [&str; 4] =
    ["Description", "PolicyDefaults", "PolicySetDefaults", "AdviceExpressions"];

pub(super) fn role_attribute(access: &Access) -> &str {
    access.role_attribute.as_deref().unwrap_or(ROLE)
}

/// A policy set, a policy or a rule.
pub struct Policy {
    /// It applies if each of these has an alternative whose matches all hold.
    target: Vec<Vec<Vec<Match>>>,
    algorithm: Algorithm,
    members: Vec<Policy>,
    place: Place,
}

#[derive(Clone, Copy)]
enum Algorithm {
    Rule(Effect),
    Overrides(Effect),
    /// The first effect, unless a member gives the second.
    Unless(Effect, Effect),
    FirstApplicable,
    OnlyOneApplicable,
}

struct Match {
    attribute: Attribute,
    value: String,
    ignores_case: bool,
}

enum Attribute {
    Role,
    Action,
    Fixed(String),
}

impl Policy {
    pub fn read(document: &Document, access: &Access) -> Result<Self> {
        let root = document.root();
        if !NAMESPACES.contains(&root.name().namespace())
            || !matches!(root.local(), "Policy" | "PolicySet")
        {
            let help =
                format!("its root must be Policy or PolicySet, in {}", NAMESPACES.join(" or "));
            return Err(root.error("this is not an XACML 2.0 or 3.0 policy").help(help));
        }
        Self::of(root, access)
    }

    fn of(tag: Tag, access: &Access) -> Result<Self> {
        let (mut target, mut members) = (Vec::new(), Vec::new());
        for child in tag.tags().filter(|child| !REMARKS.contains(&child.local())) {
            match (tag.local(), child.local()) {
                (_, "Target") => {
                    let all_of =
                        |it: Tag| it.tags().map(|it| Match::of(it, access)).collect::<Result<_>>();
                    for any_of in child.tags() {
                        target.push(any_of.tags().map(all_of).collect::<Result<_>>()?);
                    }
                }
                ("Policy", "Rule") | ("PolicySet", "Policy" | "PolicySet") => {
                    members.push(Self::of(child, access)?);
                }
                (_, other) => return Err(refusal(child.place(), other)),
            }
        }
        Ok(Self { target, algorithm: algorithm(tag)?, members, place: tag.place() })
    }

    /// The roles that it mentions.
    pub fn roles(&self) -> Vec<String> {
        let own = self.target.iter().flatten().flatten();
        let own =
            own.filter(|it| matches!(it.attribute, Attribute::Role)).map(|it| it.value.clone());
        own.chain(self.members.iter().flat_map(Self::roles)).unique().collect()
    }

    /// What is not permitted is to be denied.
    pub fn decide(&self, role: &str, action: &str) -> Result<Effect> {
        Ok(self.evaluate(role, action)?.unwrap_or(Effect::Deny))
    }

    fn applies(&self, role: &str, action: &str) -> bool {
        let all_hold = |matches: &Vec<Match>| matches.iter().all(|it| it.holds(role, action));
        self.target.iter().all(|alternatives| alternatives.iter().any(all_hold))
    }

    /// None if it is not applicable.
    fn evaluate(&self, role: &str, action: &str) -> Result<Option<Effect>> {
        if !self.applies(role, action) {
            return Ok(None);
        }
        let effects = self.members.iter().map(|member| member.evaluate(role, action));
        let effects: Vec<_> = effects.flatten_ok().try_collect()?;
        let applicable = self.members.iter().filter(|member| member.applies(role, action));
        Ok(match self.algorithm {
            Algorithm::Rule(effect) => Some(effect),
            Algorithm::Overrides(winner) | Algorithm::Unless(_, winner)
                if effects.contains(&winner) =>
            {
                Some(winner)
            }
            Algorithm::Unless(default, _) => Some(default),
            Algorithm::OnlyOneApplicable if applicable.count() > 1 => {
                let message =
                    format!("several policies apply to {role} and {action}: it is indeterminate");
                return Err(self.place.error(message));
            }
            _ => effects.first().copied(),
        })
    }
}

fn algorithm(tag: Tag) -> Result<Algorithm> {
    use Effect::{Deny, Permit};
    let attribute = match tag.local() {
        "Rule" => "Effect",
        "Policy" => "RuleCombiningAlgId",
        _ => "PolicyCombiningAlgId",
    };
    let id = trim(tag.required(attribute)?);
    Ok(match (id, standard(id).trim_start_matches("ordered-")) {
        ("Permit", _) if attribute == "Effect" => Algorithm::Rule(Permit),
        ("Deny", _) if attribute == "Effect" => Algorithm::Rule(Deny),
        (_, "deny-overrides") => Algorithm::Overrides(Deny),
        (_, "permit-overrides") => Algorithm::Overrides(Permit),
        (_, "deny-unless-permit") => Algorithm::Unless(Deny, Permit),
        (_, "permit-unless-deny") => Algorithm::Unless(Permit, Deny),
        (_, "first-applicable") => Algorithm::FirstApplicable,
        (_, "only-one-applicable") => Algorithm::OnlyOneApplicable,
        _ => return Err(refusal(tag.place_of(attribute), id)),
    })
}

impl Match {
    fn of(tag: Tag, access: &Access) -> Result<Self> {
        let function = trim(tag.required("MatchId")?);
        let ignores_case = match standard(function) {
            "string-equal" | "anyURI-equal" => false,
            "string-equal-ignore-case" => true,
            _ => return Err(refusal(tag.place_of("MatchId"), function)),
        };
        let value =
            tag.child("AttributeValue").zip(tag.tags().find(|it| it.local() != "AttributeValue"));
        let (value, designator) =
            value.ok_or_else(|| tag.error("a match needs a value and a designator"))?;
        let value = trim(&value.text()).into();
        Ok(Self { attribute: attribute(designator, access)?, value, ignores_case })
    }

    fn holds(&self, role: &str, action: &str) -> bool {
        let actual = match &self.attribute {
            Attribute::Role => role,
            Attribute::Action => action,
            Attribute::Fixed(value) => value,
        };
        actual == self.value
            || self.ignores_case && actual.to_lowercase() == self.value.to_lowercase()
    }
}

fn attribute(designator: Tag, access: &Access) -> Result<Attribute> {
    let category = designator.attribute("Category").or(designator.attribute("SubjectCategory"));
    let is_bystander =
        |it: &&str| it.contains("subject-category") && standard(it) != "access-subject";
    let unusable = Some(designator.local())
        .filter(|local| !local.ends_with("AttributeDesignator"))
        .or(designator.attribute("Issuer").map(|_| "Issuer"))
        .or(category.filter(is_bystander));
    if let Some(name) = unusable {
        return Err(refusal(designator.place(), name));
    }
    let id = trim(designator.required("AttributeId")?);
    let fixed = access.resource.as_ref().filter(|_| id == RESOURCE).or(access.attributes.get(id));
    match fixed {
        _ if id == role_attribute(access) => Ok(Attribute::Role),
        _ if id == ACTION => Ok(Attribute::Action),
        Some(value) => Ok(Attribute::Fixed(value.clone())),
        None => Err(designator
            .place_of("AttributeId")
            .error(format!("the value of `{id}` is not known"))
            .help(if id == RESOURCE {
                "say what the policy calls this service, with `resource`"
            } else {
                "give it under `attributes`, or name it as the `role-attribute`"
            })),
    }
}

/// The last part of an identifier that XACML defines; empty for any other.
fn standard(id: &str) -> &str {
    id.strip_prefix(STANDARD).and_then(|id| id.rsplit(':').next()).unwrap_or_default()
}

fn refusal(place: Place, name: &str) -> Diagnostic {
    place
        .error(format!("`{name}` cannot be evaluated"))
        .help("write the calls that depend on it by hand, as [[probe.access.call]] tables")
}
