//! Well-known namespaces.

pub const XML: &str = "http://www.w3.org/XML/1998/namespace";
pub const XSD: &str = "http://www.w3.org/2001/XMLSchema";
pub const XSI: &str = "http://www.w3.org/2001/XMLSchema-instance";
pub const WSDL: &str = "http://schemas.xmlsoap.org/wsdl/";
pub const SOAP_11: &str = "http://schemas.xmlsoap.org/soap/envelope/";
pub const SOAP_12: &str = "http://www.w3.org/2003/05/soap-envelope";
pub const ADDRESSING: &str = "http://www.w3.org/2005/08/addressing";
pub const ADDRESSING_2003: &str = "http://schemas.xmlsoap.org/ws/2003/03/addressing";
pub const BPEL: &str = "http://docs.oasis-open.org/wsbpel/2.0/process/executable";
pub const SERVICE_REF: &str = "http://docs.oasis-open.org/wsbpel/2.0/serviceref";
pub const BPTS: &str = "http://www.bpelunit.org/schema/testSuite";
