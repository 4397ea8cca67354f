//! From WSDL tags to definitions.

use std::sync::Arc;

use super::load::Loaded;
use super::*;
use crate::schema::Declared;

const SOAP_11_BINDING: &str = "http://schemas.xmlsoap.org/wsdl/soap/";
const SOAP_12_BINDING: &str = "http://schemas.xmlsoap.org/wsdl/soap12/";

impl Contracts {
    pub(super) fn define(loaded: Loaded) -> Self {
        let mut schema = Schema::with_chameleons(&loaded.schemas());
        let Loaded { documents, imports, problems, references } = loaded;
        let mut reader = Reader { documents: &documents, flaws: Vec::new() };
        let messages = reader.table("message", |_, name, tag| message(name, tag, &mut schema));
        let port_types = reader.table("portType", |reader, name, tag| {
            let starts_with_input = |tag: &Tag| {
                let mut messages =
                    tag.children().filter(|child| matches!(child.local(), "input" | "output"));
                messages.next().is_none_or(|first| first.local() == "input")
            };
            let (usable, others): (Vec<_>, Vec<_>) =
                tag.named("operation").partition(starts_with_input);
            let operations =
                reader.sound(usable.into_iter().map(|tag| operation(name, tag, &messages)));
            let output_first = others.into_iter().map(Tag::place).collect();
            Ok(PortType { name, operations, output_first, place: tag.place() })
        });
        let bindings = reader.table("binding", |_, name, tag| binding(name, tag, &port_types));
        let services = reader.table("service", |reader, name, tag| {
            let ports = reader.sound(tag.named("port").map(|tag| port(name, tag, &bindings)));
            Ok(Service { name, ports, place: tag.place() })
        });
        let partner_link_types = reader.table("partnerLinkType", |reader, name, tag| {
            let roles = reader.sound(tag.named("role").map(|tag| role(tag, &port_types)));
            Ok(PartnerLinkType { name, roles, place: tag.place() })
        });
        let properties = reader.table("property", |_, name, tag| {
            Ok(Property { name, content: content(tag)?, place: tag.place() })
        });
        let aliases = reader.sound(definitions(&documents, "propertyAlias").map(alias));
        let flaws = reader.flaws;
        Self {
            documents,
            imports,
            references,
            problems,
            flaws,
            schema,
            messages,
            port_types,
            bindings,
            services,
            partner_link_types,
            properties,
            aliases,
        }
    }
}

struct Reader<'a> {
    documents: &'a [Document],
    flaws: Vec<Diagnostic>,
}

impl Reader<'_> {
    fn table<T>(
        &mut self,
        local: &str,
        mut read: impl FnMut(&mut Self, Name, Tag) -> Result<T>,
    ) -> Table<T> {
        let mut table = Table::default();
        for tag in definitions(self.documents, local) {
            match defined_name(tag).and_then(|name| Ok((name, read(self, name, tag)?))) {
                Ok((name, definition)) => {
                    _ = table.entry(name).or_insert_with(|| Arc::new(definition))
                }
                Err(flaw) => self.flaws.push(flaw),
            }
        }
        table
    }

    /// The items that could be read. The rest are noted as flaws.
    fn sound<T>(&mut self, items: impl Iterator<Item = Result<T>>) -> Vec<T> {
        items.filter_map(|item| item.map_err(|flaw| self.flaws.push(flaw)).ok()).collect()
    }
}

/// The definition that an attribute refers to.
fn refer<T>(tag: Tag, attribute: &str, kind: &str, table: &Table<T>) -> Result<Arc<T>> {
    let name = tag.required_qname(attribute)?;
    // Tools take a name without a prefix to be of the same file.
    let nearby = || table.get(&Name::new(target_namespace(tag.document().root()), name.local()));
    let is_bare = !tag.required(attribute)?.contains(':');
    table.get(&name).or_else(|| nearby().filter(|_| is_bare)).cloned().ok_or_else(|| {
        let error = tag.place_of(attribute).error(format!("the {kind} {name} is not defined"));
        error.suggest(&name.to_string(), table.keys().map(Name::to_string))
    })
}

fn content(tag: Tag) -> Result<Content> {
    let (element, of_type) = (tag.qname("element")?, tag.qname("type")?);
    let missing =
        || tag.error(format!("`{}` needs the attribute `element` or `type`", tag.local()));
    element.map(Content::Element).or(of_type.map(Content::Type)).ok_or_else(missing)
}

fn message(name: Name, tag: Tag, schema: &mut Schema) -> Result<Message> {
    let part = |tag: Tag| {
        let content = content(tag)?;
        let declared = content.declared(schema).unwrap_or(Declared::ANY);
        Ok(Part { name: Name::unqualified(tag.required("name")?), content, declared })
    };
    let parts: Vec<_> = tag.named("part").map(part).collect::<Result<_>>()?;
    let ty = schema.record(parts.iter().map(|part| (part.element_name(), part.declared)));
    let accessor = |part: &Part| match part.content {
        Content::Element(element) => (part.name, schema.record([(element, part.declared)]).into()),
        Content::Type(_) => (part.name, part.declared),
    };
    let accessors: Vec<_> = parts.iter().map(accessor).collect();
    Ok(Message { name, parts, ty, rpc_ty: schema.record(accessors), place: tag.place() })
}

fn operation(port_type: Name, tag: Tag, messages: &Table<Message>) -> Result<Arc<Operation>> {
    let message = |tag| refer(tag, "message", "message", messages);
    let fault = |tag| Ok(DeclaredFault { name: defined_name(tag)?, message: message(tag)? });
    Ok(Arc::new(Operation {
        name: defined_name(tag)?.local(),
        port_type,
        input: message(
            tag.child("input").ok_or_else(|| tag.error("this operation has no `input`"))?,
        )?,
        output: tag.child("output").map(message).transpose()?,
        faults: tag.named("fault").map(fault).collect::<Result<_>>()?,
        place: tag.place(),
    }))
}

/// The children with this local name from either SOAP binding's namespace.
fn soap<'a>(tag: Tag<'a>, local: &str) -> impl Iterator<Item = Tag<'a>> {
    tag.tags().filter(move |tag| {
        tag.name().is(SOAP_11_BINDING, local) || tag.name().is(SOAP_12_BINDING, local)
    })
}

fn binding(name: Name, tag: Tag, port_types: &Table<PortType>) -> Result<Binding> {
    let port_type = refer(tag, "type", "port type", port_types)?;
    let protocol = soap(tag, "binding").next();
    let bind = |operation: &Arc<Operation>| {
        let Some(protocol) = protocol else { return BoundOperation::unbound(operation.clone()) };
        let bound =
            tag.named("operation").find(|tag| tag.attribute("name") == Some(operation.name));
        let setting = |name| soap(bound?, "operation").next()?.attribute(name);
        let is_rpc = setting("style").or(protocol.attribute("style")) == Some("rpc");
        let layout = |direction, message: Option<&Arc<Message>>, suffix| {
            let details = |local| {
                bound
                    .and_then(|tag| tag.child(direction))
                    .into_iter()
                    .flat_map(move |tag| soap(tag, local))
            };
            let body = |name| details("body").next()?.attribute(name);
            let header_part = |header: Tag| {
                let own = message.filter(|own| {
                    header.qname("message").is_ok_and(|name| name == Some(own.name))
                })?;
                own.part_index(header.attribute("part")?)
            };
            let namespace = body("namespace").unwrap_or(port_type.name.namespace());
            Layout {
                wrapper: is_rpc.then(|| wrapper(namespace, operation, suffix)),
                header_parts: details("header").filter_map(header_part).collect(),
                is_encoded: body("use") == Some("encoded"),
            }
        };
        BoundOperation {
            operation: operation.clone(),
            action: setting("soapAction").unwrap_or("").into(),
            input: layout("input", Some(&operation.input), ""),
            output: layout("output", operation.output.as_ref(), "Response"),
        }
    };
    let version = protocol.map(|tag| match tag.name().namespace() {
        SOAP_12_BINDING => Version::Soap12,
        _ => Version::Soap11,
    });
    let operations = port_type.operations.iter().map(bind).collect();
    Ok(Binding { name, port_type, version, operations, place: tag.place() })
}

fn port(service: Name, tag: Tag, bindings: &Table<Binding>) -> Result<Port> {
    let address =
        tag.tags().find(|tag| tag.local() == "address").and_then(|tag| tag.attribute("location"));
    Ok(Port {
        service,
        name: tag.required("name")?.into(),
        binding: refer(tag, "binding", "binding", bindings)?,
        address: address.unwrap_or("").trim().into(),
        place: tag.place(),
    })
}

fn role(tag: Tag, port_types: &Table<PortType>) -> Result<Role> {
    // BPEL4WS 1.1 names the port type in a child.
    let (holder, attribute) =
        tag.child("portType").map_or((tag, "portType"), |child| (child, "name"));
    Ok(Role {
        name: tag.required("name")?.into(),
        port_type: refer(holder, attribute, "port type", port_types)?,
    })
}

fn alias(tag: Tag) -> Result<PropertyAlias> {
    let holder = match tag.qname("messageType")? {
        Some(message) => Holder::Message(message),
        None => match content(tag)? {
            Content::Element(element) => Holder::Element(element),
            Content::Type(of_type) => Holder::Type(of_type),
        },
    };
    Ok(PropertyAlias {
        property: tag.required_qname("propertyName")?,
        holder,
        part: tag.attribute("part").map(String::from),
        document: tag.document().clone(),
        id: tag.id(),
    })
}
