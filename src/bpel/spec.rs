//! The variants of `from` and `to`.

use crate::xml::{Tag, trim};

/// What a `from` or a `to` selects. Of a tag that mixes variants, against SA00032, the first
/// listed here counts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spec<'a> {
    /// The `property` attribute is a QName: read it with [`Tag::required_qname`].
    Property {
        variable: &'a str,
    },
    Variable {
        variable: &'a str,
        part: Option<&'a str>,
        query: Option<Tag<'a>>,
    },
    /// `my_role` is for `endpointReference="myRole"`.
    PartnerLink {
        name: &'a str,
        my_role: bool,
    },
    Literal(Tag<'a>),
    /// The tag's own text.
    Expression,
    Empty,
}

impl<'a> Spec<'a> {
    pub fn of(tag: Tag<'a>) -> Self {
        if let Some(variable) = tag.attribute("variable") {
            match tag.attribute("property") {
                Some(_) => Self::Property { variable },
                None => {
                    let query = tag.child("query");
                    Self::Variable { variable, part: tag.attribute("part"), query }
                }
            }
        } else if let Some(name) = tag.attribute("partnerLink") {
            Self::PartnerLink {
                name,
                my_role: tag.attribute("endpointReference") == Some("myRole"),
            }
        } else if let Some(literal) = tag.child("literal") {
            Self::Literal(literal)
        } else if trim(&tag.text()).is_empty() {
            Self::Empty
        } else {
            Self::Expression
        }
    }
}
