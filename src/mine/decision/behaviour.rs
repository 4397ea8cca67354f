//! What a black box did, as named texts.

use indexmap::IndexMap;
use itertools::Itertools;

use crate::relation::Datum;
use crate::results::Outcome;
use crate::xml::{Element, Name, Namespaces, Text, ns, trim};

/// The outputs of one run. Those that come first are explained first.
pub type Behaviour = IndexMap<String, Text>;

/// What the names of the reply's fields start with.
pub const REPLY: &str = "$reply";

/// Adds the fields of a message, by their paths from `start`. Those of a list are joined by spaces.
pub fn describe(start: &str, message: &Element, prefixes: Namespaces, behaviour: &mut Behaviour) {
    let spell = |name: Name| match prefixes.prefix(name.namespace()) {
        None | Some("") => name.local().to_owned(),
        Some(prefix) => format!("{prefix}:{}", name.local()),
    };
    for child in message.elements() {
        let path = format!("{start}/{}", spell(child.name()));
        describe(&path, child, prefixes, behaviour);
        let attributes = child.attributes().iter().filter(|it| it.name.namespace() != ns::XSI);
        let attributes =
            attributes.map(|it| (format!("{path}/@{}", spell(it.name)), it.value.clone()));
        let mut fields = attributes.collect_vec();
        fields.extend((child.depth() == 1).then(|| (path, child.text())));
        for (path, text) in fields {
            let join = |earlier: &mut Text| *earlier = format!("{earlier} {text}").into();
            behaviour.entry(path).and_modify(join).or_insert_with(|| text.clone());
        }
    }
}

impl Outcome {
    /// Whether an output is as it says. `input` gives an input's value by its name.
    pub fn admits<'a>(
        &self,
        output: Option<&Text>,
        input: impl Fn(&str) -> Option<&'a Datum>,
    ) -> bool {
        match (self, output) {
            (Self::Unexplained, _) | (Self::Absent, None) | (Self::Computed, Some(_)) => true,
            (Self::Constant(constant), Some(text)) => text.as_str() == *constant,
            (Self::Input(name), Some(text)) => input(name).is_some_and(|it| is_copy(text, it)),
            _ => false,
        }
    }
}

pub(super) fn is_copy(output: &Text, input: &Datum) -> bool {
    match input {
        Datum::Number(number) => output.to_number() == *number,
        Datum::Boolean(true) => matches!(trim(&output.as_str()), "true" | "1"),
        Datum::Boolean(false) => matches!(trim(&output.as_str()), "false" | "0"),
        Datum::Text(text) => text == output,
        _ => false,
    }
}
