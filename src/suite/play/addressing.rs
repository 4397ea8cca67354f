//! BPELUnit's `wsa` header processor, which speaks the WS-Addressing of 2003.

use ecow::EcoString;

use super::Play;
use crate::diagnostic::{Diagnostic, Result};
use crate::soap::Headers;
use crate::suite::Partner;
use crate::suite::context::TrackMemory;
use crate::suite::script::Processor;
use crate::xml::{Element, Name, ns, trim};

fn name(local: &str) -> Name {
    Name::new(ns::ADDRESSING_2003, local)
}

impl TrackMemory {
    pub(super) fn read_addressing(&mut self, headers: &Headers) -> Result<()> {
        let header =
            |local| headers.iter().find(|header| header.name().is(ns::ADDRESSING_2003, local));
        let missing =
            |what| Diagnostic::new(format!("the message has no WS-Addressing `{what}` header"));
        if self.processor == Processor::None {
            return Ok(());
        }
        if self.has_sent_first {
            return header("RelatesTo").map(drop).ok_or_else(|| missing("RelatesTo"));
        }
        let address = header("ReplyTo")
            .and_then(|it| it.child("Address"))
            .ok_or_else(|| missing("ReplyTo"))?;
        self.reply_to =
            Some((trim(&address.text().as_str()).into(), header("MessageID").map(Element::text)));
        Ok(())
    }

    pub(super) fn write_addressing(&mut self, sender: &Partner, step: usize) -> Headers {
        let Processor::Addressing { message_id } = &self.processor else {
            return Headers::default();
        };
        if let Some((_, request)) = &self.reply_to {
            return request.iter().map(|id| Element::leaf(name("RelatesTo"), id.clone())).collect();
        }
        self.has_sent_first = true;
        let id = message_id
            .as_ref()
            .map_or_else(|| format!("{}/message/{}", sender.url, step + 1), String::from);
        let address = Element::leaf(name("Address"), sender.url.as_str());
        [Element::leaf(name("MessageID"), id), Element::new(name("ReplyTo"), [address.into()])]
            .into_iter()
            .collect()
    }
}

impl Play {
    /// Where a track's request goes, if a message that it received has said so.
    #[inline]
    pub(super) fn reply_address(&self, partner: usize) -> Option<EcoString> {
        let track = self
            .memory
            .as_ref()?
            .track(partner)
            .filter(|track| track.processor != Processor::None)?;
        Some(track.reply_to.as_ref()?.0.clone())
    }
}
