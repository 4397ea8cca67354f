//! Whether a tree obeys its declaration.

use std::fmt;

use itertools::Itertools;

use super::content::Mismatch;
use super::{Declared, Processing, Schema, TypeId, Variety, is_nil};
use crate::xml::{Element, Name, Node, Text, ns};

/// The first thing that is wrong with a tree.
#[derive(Clone, Debug, PartialEq)]
pub struct Invalid {
    /// Local names from the root, such as `/order/line[2]/@id`.
    pub path: String,
    pub reason: String,
}

impl Invalid {
    fn under(self, step: &str) -> Self {
        Self { path: format!("/{step}{}", self.path), ..self }
    }
}

impl From<String> for Invalid {
    fn from(reason: String) -> Self {
        Self { path: String::new(), reason }
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.reason)
    }
}

/// The step of a path that leads to the element at this index among the parent's elements.
pub fn step(parent: &Element, index: usize) -> String {
    let Some(name) = parent.elements().nth(index).map(Element::name) else { return String::new() };
    let namesakes = |count| parent.elements().take(count).filter(|it| it.name() == name).count();
    match namesakes(usize::MAX) {
        1 => name.local().into(),
        _ => format!("{}[{}]", name.local(), namesakes(index + 1)),
    }
}

impl Schema {
    pub fn validate(
        &self,
        element: &Element,
        declared: impl Into<Declared>,
    ) -> Result<(), Invalid> {
        let (name, mut declared) = (element.name(), declared.into());
        let outcome = (|| {
            if let Declared::Element(head) = declared {
                let found = self.stand_ins(head).find(|&id| self[id].name == name);
                declared = found.ok_or_else(|| unexpected(Some(name), &[self[head].name]))?.into();
            }
            self.check(element, declared)
        })();
        outcome.map_err(|invalid| invalid.under(name.local()))
    }

    fn check(&self, element: &Element, declared: Declared) -> Result<(), Invalid> {
        let ty = self.checked_type(element, self.type_of(declared))?;
        self.check_attributes(element, ty)?;
        let declaration = match declared {
            Declared::Element(id) => Some(&self[id]),
            Declared::Type(_) => None,
        };
        let is_empty = || element.elements().next().is_none() && element.text().is_empty();
        if is_nil(element) {
            return match declaration.is_none_or(|declaration| declaration.nillable) {
                true if is_empty() => Ok(()),
                true => Err("it is nil, so it must be empty".to_owned().into()),
                false => Err("it may not be nil".to_owned().into()),
            };
        }
        self.check_children(element, ty)?;
        let fixed = declaration.and_then(|declaration| declaration.fixed.as_ref());
        let default = fixed.or(declaration.and_then(|declaration| declaration.default.as_ref()));
        let has_text = |node: &Node| matches!(node, Node::Text(text) if !text.is_blank());
        if default.is_some() && is_empty() {
            Ok(())
        } else if self[ty].simple.is_some() || fixed.is_some() {
            Ok(self.check_text(&element.text(), ty, fixed)?)
        } else if !self[ty].mixed && element.children().iter().any(has_text) {
            Err("it may not hold text".to_owned().into())
        } else {
            Ok(())
        }
    }

    fn checked_type(&self, element: &Element, declared: TypeId) -> Result<TypeId, String> {
        let mut ty = declared;
        if let Some(written) = element.attribute(ns::XSI, "type") {
            let name = element.namespaces().resolve(&written.as_str());
            ty = (name.and_then(|name| self.named_type(name)))
                .filter(|&ty| self.can_stand_for(ty, declared))
                .ok_or_else(|| format!("`{written}` is not a type derived from its own"))?;
        }
        match self[ty].is_abstract {
            true => Err("its type is abstract, so `xsi:type` must name a derived one".into()),
            false => Ok(ty),
        }
    }

    fn can_stand_for(&self, ty: TypeId, declared: TypeId) -> bool {
        self.derives_from(ty, declared)
            || matches!(
                self[declared].simple.as_ref().map(|simple| &simple.variety),
                Some(Variety::Union(members)) if members.iter().any(|&it| self.can_stand_for(ty, it))
            )
    }

    fn check_text(&self, text: &Text, ty: TypeId, fixed: Option<&Text>) -> Result<(), String> {
        let value = self.validate_text(&text.as_str(), ty)?;
        match fixed {
            Some(fixed) if self.validate_text(&fixed.as_str(), ty) != Ok(value) => {
                Err(format!("{} must be `{fixed}`", super::simple::quoted(&text.as_str())))
            }
            _ => Ok(()),
        }
    }

    fn check_attributes(&self, element: &Element, ty: TypeId) -> Result<(), Invalid> {
        for attribute in element.attributes().iter().filter(|it| it.name.namespace() != ns::XSI) {
            let is_let_in = self[ty].any_attribute.as_ref().is_some_and(|wildcard| {
                wildcard.allows(attribute.name) && wildcard.processing != Processing::Strict
            });
            match self.attribute(ty, attribute.name) {
                Some(used) => self.check_text(&attribute.value, used.ty, used.fixed.as_ref()),
                None if is_let_in => Ok(()),
                None => Err("this attribute is not allowed".into()),
            }
            .map_err(|why| Invalid::from(why).under(&format!("@{}", attribute.name.local())))?;
        }
        let has = |name| element.attributes().iter().any(|attribute| attribute.name == name);
        match self[ty].attributes.iter().find(|used| used.required && !has(used.name)) {
            Some(missing) => Err(format!("the attribute `{}` is missing", missing.name).into()),
            None => Ok(()),
        }
    }

    fn check_children(&self, element: &Element, ty: TypeId) -> Result<(), Invalid> {
        let names: Vec<Name> = element.elements().map(Element::name).collect();
        match &self[ty].particle {
            Some(model) => self.match_content(model, &names),
            None if names.is_empty() => Ok(()),
            None => Err(Mismatch::default()),
        }
        .map_err(|Mismatch { at, expected }| unexpected(names.get(at).copied(), &expected))?;
        for (index, child) in element.elements().enumerate() {
            let processing = || self[ty].wildcard_for(child.name()).map(|it| it.processing);
            let is_typed = || child.attribute(ns::XSI, "type").is_some();
            match self.child(ty, child.name()) {
                Some(declaration) => self.check(child, declaration.into()),
                None if processing() == Some(Processing::Skip) => Ok(()),
                None if processing() == Some(Processing::Strict) && !is_typed() => {
                    Err("no schema declares this element".to_owned().into())
                }
                None => self.check(child, Declared::ANY),
            }
            .map_err(|invalid| invalid.under(&step(element, index)))?;
        }
        Ok(())
    }
}

/// Says what was found and what was expected, with namespaces only if they are the difference.
fn unexpected(found: Option<Name>, expected: &[Name]) -> String {
    let namesake = found.and_then(|found| expected.iter().find(|it| it.local() == found.local()));
    let place = |name: &Name| match name.namespace() {
        "" => "no namespace".into(),
        namespace => format!("the namespace `{namespace}`"),
    };
    let choices = expected.iter().map(|name| name.local()).unique().join("` or `");
    match (found, namesake) {
        (Some(found), Some(name)) if found == *name => format!("`{}` is abstract", name.local()),
        (Some(found), Some(name)) => {
            format!("`{}` is in {}, but belongs in {}", name.local(), place(&found), place(name))
        }
        (Some(found), _) if choices.is_empty() => format!("`{}` is not expected", found.local()),
        (Some(found), _) => format!("`{}` stands where `{choices}` is expected", found.local()),
        (None, _) if choices.is_empty() => "an element is missing".into(),
        (None, _) => format!("`{choices}` is missing"),
    }
}
