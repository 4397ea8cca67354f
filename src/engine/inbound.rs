//! Requests: routing them to instances, receiving them and replying.

use smallvec::SmallVec;

use super::control::Outcome;
use super::fault::{AMBIGUOUS_RECEIVE, CONFLICTING_RECEIVE, CONFLICTING_REQUEST, MISSING_REQUEST};
use super::frame::{Cause, OpenRequest, Phase, State, Wait};
use super::machine::NO_FRAME;
use super::model::{Exchange, Inbound, Initiate, PROCESS, Reply, Shape, Slot};
use super::{Engine, Fault, FrameId, Outgoing, Request, Route};

impl<'a> Engine<'a> {
    /// Hands the process a request. It is kept until an activity takes it.
    pub fn deliver(&mut self, request: Request) {
        self.inbox.push((request, None));
        self.dispatch();
    }

    /// Whether a request could start an instance.
    pub fn could_start(&self, request: &Request) -> bool {
        self.start_route(request).is_some()
    }

    /// Whether an activity of a running instance would take a request at once.
    pub fn is_awaited(&self, request: &Request) -> bool {
        !self.takers(request, None).is_empty()
    }

    fn start_route(&self, request: &Request) -> Option<Route> {
        self.variant.starts().iter().map(|start| start.1).find(|route| self.is_for(request, *route))
    }

    fn is_for(&self, request: &Request, route: Route) -> bool {
        let link = self.variant.interface().links[route.link()].name;
        request.operation == route.operation() && request.link.is_none_or(|name| name == link)
    }

    /// Whether an instance has yet to receive the request that started it.
    pub(super) fn is_starting(&self, instance: FrameId) -> bool {
        self.inbox.iter().any(|(_, started)| *started == Some(instance))
    }

    /// Answers the request that started an instance which ended before receiving it.
    pub(super) fn refuse_starting_request(&mut self, instance: FrameId, fault: &Fault) {
        let Some(at) = self.inbox.iter().position(|(_, started)| *started == Some(instance)) else {
            return;
        };
        let (request, _) = self.inbox.remove(at);
        if let Some(route) = self.start_route(&request).filter(|route| self.is_two_way(*route)) {
            self.outbox.push_back(Outgoing::Reply {
                ticket: request.ticket,
                route,
                result: Err(fault.clone()),
            });
        }
    }

    fn is_two_way(&self, route: Route) -> bool {
        self.variant.interface().operations[route.operation()].output.is_some()
    }

    /// Enables the events of a pick or a scope.
    pub(super) fn listen(&mut self, frame: FrameId) -> Outcome {
        let events = self.activity_of(frame).events().expect("only picks and scopes listen");
        for (inbound, index) in events.messages.iter().zip(0..) {
            if self
                .listeners()
                .any(|(other_frame, other)| self.conflicts((frame, inbound), (other_frame, other)))
            {
                return Err(Fault::standard(
                    CONFLICTING_RECEIVE,
                    "another activity waits for the same message",
                ));
            }
            self.waits.push(Wait { frame, cause: Cause::Message(index) });
        }
        for (alarm, index) in events.alarms.iter().zip(0..) {
            self.set_alarm(frame, alarm, index)?;
        }
        if !events.messages.is_empty() && !self.inbox.is_empty() {
            self.dispatch();
        }
        Ok(())
    }

    pub(super) fn listeners(&self) -> impl Iterator<Item = (FrameId, &'a Inbound)> {
        self.waits.iter().filter_map(|wait| match wait.cause {
            Cause::Message(index) => {
                Some((wait.frame, &self.activity_of(wait.frame).events()?.messages[index as usize]))
            }
            _ => None,
        })
    }

    /// Whether two activities have the same partner link, operation and correlation sets.
    fn conflicts(
        &self,
        (frame, this): (FrameId, &Inbound),
        (other_frame, other): (FrameId, &Inbound),
    ) -> bool {
        let is_shared =
            |slot: Slot| self.holder(frame, slot.owner) == self.holder(other_frame, slot.owner);
        let (these, others) = (&this.request.correlations, &other.request.correlations);
        self[frame].instance == self[other_frame].instance
            && this.exchange.route == other.exchange.route
            && is_shared(this.link)
            && these.len() == others.len()
            && these
                .iter()
                .all(|this| is_shared(this.set) && others.iter().any(|other| other.set == this.set))
    }

    /// Gives the kept requests, oldest first, to whoever takes them.
    pub(super) fn dispatch(&mut self) {
        let mut at = 0;
        while let Some((request, started)) = self.inbox.get(at) {
            let takers = self.takers(request, *started);
            if let Some(&(frame, inbound)) = takers.first() {
                let (request, started) = self.inbox.remove(at);
                self.receive(frame, inbound, request, started.is_some(), takers.len() > 1);
                at = 0;
            } else if self.inbox.iter().any(|(_, started)| started.is_some())
                || !self.could_start(request)
            {
                // One instance starts at a time: the next request may be correlated with it.
                at += 1;
            } else {
                let instance = self.open_scope(PROCESS, NO_FRAME);
                self.inbox[at].1 = Some(instance);
                self.instances += 1;
                return self.wake(instance);
            }
        }
    }

    /// The activities that can take a request, all of one instance: one whose correlation sets
    /// name the request, if there is any.
    fn takers(
        &self,
        request: &Request,
        started: Option<FrameId>,
    ) -> SmallVec<[(FrameId, &'a Inbound); 1]> {
        let is_addressed = |&(frame, inbound): &(FrameId, &Inbound)| {
            self.is_for(request, inbound.exchange.route)
                && match started {
                    Some(instance) => inbound.creates_instance && self[frame].instance == instance,
                    None => !self.is_starting(self[frame].instance),
                }
        };
        let mut found = SmallVec::<[_; 1]>::new();
        for (frame, inbound) in self.listeners().filter(is_addressed) {
            let correlations = inbound
                .request
                .correlations
                .iter()
                .filter(|correlation| correlation.initiate != Initiate::Yes);
            let mut known = correlations
                .filter_map(|correlation| Some((correlation, self.value(frame, correlation.set)?)))
                .peekable();
            let is_correlated = known.peek().is_some();
            if known.all(|(correlation, value)| {
                self.key(frame, correlation, &request.message).is_ok_and(|key| key == *value)
            }) {
                found.push((is_correlated, frame, inbound));
            }
        }
        let best = found
            .iter()
            .min_by_key(|(is_correlated, ..)| !is_correlated)
            .map(|best| self[best.1].instance);
        found
            .into_iter()
            .filter(|taker| Some(self[taker.1].instance) == best)
            .map(|(_, frame, inbound)| (frame, inbound))
            .collect()
    }

    fn receive(
        &mut self,
        listener: FrameId,
        inbound: &Inbound,
        request: Request,
        starts: bool,
        is_ambiguous: bool,
    ) {
        let handler = inbound.body.filter(|_| matches!(self[listener].state, State::Scope(_)));
        let frame = match handler {
            Some(scope) => {
                self[listener].pending += 1;
                self.open_scope(scope, listener)
            }
            None => {
                self.waits.retain(|wait| wait.frame != listener);
                listener
            }
        };
        let mut outcome = self.open_request(frame, inbound.exchange, &request);
        if is_ambiguous {
            outcome =
                Err(Fault::standard(AMBIGUOUS_RECEIVE, "the message fits several activities"));
        }
        let around: SmallVec<[_; 4]> = self
            .lineage(listener)
            .filter(|&outer| starts && self[outer].state == State::Scope(Phase::Running))
            .collect();
        match outcome.and_then(|()| self.take_in(frame, &inbound.request, request.message)) {
            Err(fault) => return self.abort(frame, fault),
            Ok(()) if handler.is_some() => self.wake(frame),
            Ok(()) => self.take_only(frame, inbound.body),
        }
        for scope in around {
            if self.frames.get(scope as usize).is_some() {
                self.enable_events(scope);
            }
        }
    }

    fn exchange_key(&self, frame: FrameId, exchange: Exchange) -> (FrameId, u32) {
        (self.holder(frame, exchange.name.owner).unwrap_or(NO_FRAME), exchange.name.index)
    }

    fn find_open(&self, frame: FrameId, exchange: Exchange) -> Option<usize> {
        let wanted = (
            exchange.route,
            self.exchange_key(frame, exchange),
            self.holder(frame, exchange.holder),
        );
        self.open.iter().position(|open| (open.route, open.exchange, Some(open.holder)) == wanted)
    }

    fn open_request(&mut self, frame: FrameId, exchange: Exchange, request: &Request) -> Outcome {
        if !self.is_two_way(exchange.route) {
            return Ok(());
        }
        let is_taken = self.find_open(frame, exchange).is_some();
        let open = OpenRequest {
            ticket: request.ticket,
            route: exchange.route,
            instance: self[frame].instance,
            exchange: self.exchange_key(frame, exchange),
            holder: self.holder(frame, exchange.holder).unwrap_or(NO_FRAME),
        };
        self.open.push(open);
        if is_taken {
            Err(Fault::standard(CONFLICTING_REQUEST, "an earlier request has had no reply"))
        } else {
            Ok(())
        }
    }

    pub(super) fn reply(&mut self, frame: FrameId, reply: &Reply) -> Outcome {
        let at = self
            .find_open(frame, reply.exchange)
            .ok_or_else(|| Fault::standard(MISSING_REQUEST, "no request is open"))?;
        let message = self.make_out(frame, &reply.response)?;
        let result = match reply.fault {
            Some(name) => Err(Fault::new(
                name,
                Some((message.into(), Shape::Message(reply.response.message.clone()))),
            )),
            None => Ok(message),
        };
        let OpenRequest { ticket, route, .. } = self.open.remove(at);
        self.outbox.push_back(Outgoing::Reply { ticket, route, result });
        Ok(())
    }
}
