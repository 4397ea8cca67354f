//! The user's XPath conditions on one exchange.

use super::service::Exchange;
use crate::diagnostic::{Place, Result};
use crate::settings::{Settings, Spanned};
use crate::soap::{self, Fault};
use crate::xml::{Element, Name, Namespaces, Node, Text};
use crate::xpath::syntax::{self, Expr, SyntaxError};
use crate::xpath::{Binder, Error, Host, Variable, XPath};

const VARIABLES: [&str; 6] = ["request", "reply", "fault", "code", "reason", "status"];

pub(super) struct Rule {
    xpath: XPath,
    pub text: String,
    pub constants: Vec<Text>,
    /// Whether it mentions anything beyond `$request` and `$reply`.
    pub reads_faults: bool,
    place: Place,
}

impl Rule {
    pub fn load(settings: &Settings, written: &Spanned<String>) -> Result<Self> {
        let located = |it: SyntaxError| settings.place_in(written, it.span).error(it.message);
        let expr = syntax::parse(written.get_ref()).map_err(located)?;
        let mut binder = Names { prefixes: settings.prefixes(), reads_faults: false };
        Ok(Self {
            xpath: XPath::compile(&expr, &mut binder).map_err(located)?,
            text: written.get_ref().split_whitespace().collect::<Vec<_>>().join(" "),
            constants: expr.walk().filter_map(Expr::constant).collect(),
            reads_faults: binder.reads_faults,
            place: settings.place(written),
        })
    }

    /// The rule that is written, or else a default one.
    pub fn load_or(
        settings: &Settings,
        written: Option<&Spanned<String>>,
        default: &str,
    ) -> Result<Self> {
        Self::load(settings, written.unwrap_or(&Spanned::new(0..0, default.into())))
    }

    pub fn holds(&self, exchange: &Exchange) -> Result<bool> {
        let nothing = soap::literal(None::<Node>);
        let fault = exchange.fault().map_or_else(|| nothing.clone(), Fault::view);
        let host = Variables { exchange, fault, nothing };
        self.xpath.boolean(&host, None).map_err(|error| self.place.error(error))
    }
}

struct Names {
    prefixes: Namespaces,
    reads_faults: bool,
}

impl Binder for Names {
    fn namespaces(&self) -> Namespaces {
        self.prefixes
    }

    fn variable(&mut self, name: Name) -> Result<u32, String> {
        self.reads_faults |= !matches!(name.local(), "request" | "reply");
        let slot = VARIABLES.iter().position(|known| *known == name.local());
        slot.map(|slot| slot as u32).ok_or_else(|| {
            format!("there is no `${}`, only ${}", name.local(), VARIABLES.join(", $"))
        })
    }
}

struct Variables<'a> {
    exchange: &'a Exchange,
    /// A literal that holds the `Fault` element, if there is one.
    fault: Element,
    nothing: Element,
}

impl Host for Variables<'_> {
    fn variable(&self, slot: u32) -> Result<Variable<'_>, Error> {
        let (exchange, fault) = (self.exchange, self.exchange.fault());
        Ok(match VARIABLES[slot as usize] {
            "request" => Variable::Element(&exchange.request),
            "reply" => {
                exchange.reply().map_or(Variable::Children(&self.nothing), Variable::Element)
            }
            "fault" => Variable::Children(&self.fault),
            "code" => Variable::Text(fault.map_or("", |fault| fault.code.local()).into()),
            "reason" => Variable::Text(fault.map_or(Text::EMPTY, |fault| fault.reason.clone())),
            _ => Variable::Number(exchange.status.into()),
        })
    }
}
