//! SOAP messages.
