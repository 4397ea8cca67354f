//! A suite's XPath expressions, whose variables are those of its templates.

use std::sync::Arc;

use ecow::EcoString;
use smallvec::SmallVec;

use crate::velocity::{self, Scope};
use crate::vendor;
use crate::xml::{Element, Name, Namespaces, Node, Text};
use crate::xpath::syntax::{Expr, SyntaxError};
use crate::xpath::{Arena, Binder, Callee, Error, Host, NodeRef, Value, Variable, XPath};

pub struct Expression {
    xpath: XPath,
    names: Names,
}

struct Names {
    namespaces: Namespaces,
    variables: Vec<EcoString>,
    functions: Vec<vendor::Function>,
}

impl Binder for Names {
    fn namespaces(&self) -> Namespaces {
        self.namespaces
    }

    fn variable(&mut self, name: Name) -> Result<u32, String> {
        let slot = self.variables.iter().position(|known| known == name.local());
        Ok(slot.unwrap_or_else(|| {
            self.variables.push(name.local().into());
            self.variables.len() - 1
        }) as u32)
    }

    fn function(&mut self, name: Name, arguments: &[Expr]) -> Result<Callee, String> {
        let function = vendor::find(name, arguments.len()).filter(|function| function.is_pure);
        let unknown = || format!("there is no function `{}()`", name.local());
        self.functions.push(function.ok_or_else(unknown)?);
        Ok(Callee::Function(self.functions.len() as u32 - 1))
    }
}

impl Expression {
    pub fn parse(text: &str, namespaces: Namespaces) -> Result<Arc<Self>, SyntaxError> {
        let mut names = Names { namespaces, variables: Vec::new(), functions: Vec::new() };
        Ok(Arc::new(Self { xpath: XPath::parse(text, &mut names)?, names }))
    }

    pub fn variables(&self) -> &[EcoString] {
        &self.names.variables
    }

    pub fn bind(self: &Arc<Self>, scope: &dyn Scope) -> Bound {
        let argument = |name: &EcoString| scope.get(name).map_or(Argument::Missing, Argument::from);
        Bound { arguments: self.variables().iter().map(argument).collect(), of: self.clone() }
    }
}

/// An expression with the values of its variables.
#[derive(Clone)]
pub struct Bound {
    of: Arc<Expression>,
    arguments: SmallVec<[Argument; 1]>,
}

#[derive(Clone)]
enum Argument {
    Missing,
    Boolean(bool),
    Number(f64),
    Text(Text),
    Element(Element),
    List(Element),
}

impl From<velocity::Value> for Argument {
    fn from(value: velocity::Value) -> Self {
        use velocity::Value::*;
        match value {
            Null => Self::Missing,
            Bool(boolean) => Self::Boolean(boolean),
            Integer(integer) => Self::Number(integer as f64),
            Float(float) => Self::Number(float),
            String(text) | Text(text) => Self::Text(text.as_str().into()),
            List(_) => Self::List(list_item(&value)),
            Map(_) => Self::Text(value.to_string().into()),
            Node(self::Node::Element(element)) => Self::Element(element),
            Node(_) => Self::Element(list_item(&value)),
        }
    }
}

/// A value as an item of a list, which XPath sees as a set of `element` nodes.
fn list_item(value: &velocity::Value) -> Element {
    let name = Name::unqualified("element");
    match value {
        velocity::Value::Node(Node::Element(element)) => element.clone(),
        velocity::Value::Node(node) => Element::leaf(name, node.text()),
        velocity::Value::List(items) => {
            Element::new(name, items.iter().map(|it| list_item(it).into()))
        }
        other => Element::leaf(name, other.to_string()),
    }
}

impl Bound {
    #[inline]
    pub fn boolean(&self, literal: &Element) -> Result<bool, Error> {
        self.of.xpath.boolean(self, Some(literal))
    }

    pub fn number(&self, literal: &Element) -> Result<f64, Error> {
        self.of.xpath.number(self, Some(literal))
    }

    pub fn value<'a>(&'a self, literal: &'a Element, arena: &'a Arena) -> Result<Value<'a>, Error> {
        self.of.xpath.evaluate(self, Some(NodeRef::context(literal)), arena)
    }
}

impl Host for Bound {
    fn variable(&self, slot: u32) -> Result<Variable<'_>, Error> {
        Ok(match &self.arguments[slot as usize] {
            Argument::Missing => {
                let name = &self.of.variables()[slot as usize];
                return Err(Error::new(format!("there is no variable `${name}`")));
            }
            Argument::Boolean(boolean) => Variable::Boolean(*boolean),
            Argument::Number(number) => Variable::Number(*number),
            Argument::Text(text) => Variable::Text(text.clone()),
            Argument::Element(element) => Variable::Element(element),
            Argument::List(list) => Variable::Children(list),
        })
    }

    fn call<'a>(
        &'a self,
        function: u32,
        arguments: Vec<Value<'a>>,
        arena: &'a Arena,
    ) -> Result<Value<'a>, Error> {
        self.of.names.functions[function as usize].call(&arguments, &vendor::Fixed, arena)
    }
}
