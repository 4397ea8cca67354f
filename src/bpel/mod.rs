//! The WS-BPEL language.
