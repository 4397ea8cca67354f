//! One test against one deployment, in real time.
//!
//! The tracks' clock jumps to their next deadline once the process can do nothing more, or has
//! been silent for longer than it is waited for. So a missing message costs no whole time-out.

use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use tokio::task::JoinSet;

use super::admin::{Instance, Server};
use super::forecast::Forecast;
use super::mocks::{Call, Caller};
use super::{Guest, Remote, Site, coverage, ports};
use crate::bpel;
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::Coverage;
use crate::runner::wiring::Inlet;
use crate::soap::client::Response;
use crate::soap::{self, Envelope, Payload, Version};
use crate::suite::{Action, Answer, Mode, Play, Test, Ticket};
use crate::xml::Name;

/// The bounds of the pause before the engine is asked for its instances, which grows in a silence.
const LEAST_PAUSE: Duration = Duration::from_millis(2);
const MOST_PAUSE: Duration = Duration::from_millis(200);

/// What stands for the engine's address in the messages that the process sends.
const ANY_ENGINE: &str = "http://engine/";

pub enum Event {
    Call(Call),
    Response(Ticket, Result<Response>),
}

pub struct Played {
    pub play: Play,
    /// None if the engine does not tell.
    pub coverage: Option<Coverage>,
    /// Until its last message, less the time that the process was meant to wait.
    pub took: Duration,
    /// Whether the tracks stopped waiting for a process that had not ended.
    pub was_abandoned: bool,
    /// Whether the engine may still hold an instance or a message of this run.
    pub has_leftovers: bool,
}

pub struct Session<'a> {
    remote: &'a Remote<'a>,
    guest: Guest<'a>,
    site: &'a mut Site,
    test: &'a Test,
    play: Play,
    events: (Sender<Event>, Receiver<Event>),
    started: Instant,
    /// How far the tracks' clock has jumped, and when by the real one a message last travelled.
    skipped: Duration,
    last_message: Duration,
    requests: JoinSet<()>,
    unanswered: usize,
    has_sent_one_way: bool,
    calls: u32,
    /// The calls that wait for a track's answer, with the form that it is to have.
    waiting: HashMap<u32, (Caller, Version, Option<Name>)>,
    was_abandoned: bool,
}

impl<'a> Session<'a> {
    pub fn new(
        remote: &'a Remote<'a>,
        guest: Guest<'a>,
        site: &'a mut Site,
        test: &'a Test,
        mode: Mode,
    ) -> Self {
        let events = mpsc::channel();
        remote.mocks.connect(site.name, Some(events.0.clone()));
        Self {
            remote,
            guest,
            site,
            test,
            play: Play::new(test, mode),
            events,
            started: Instant::now(),
            skipped: Duration::ZERO,
            last_message: Duration::ZERO,
            requests: JoinSet::new(),
            unanswered: 0,
            has_sent_one_way: false,
            calls: 0,
            waiting: HashMap::default(),
            was_abandoned: false,
        }
    }

    /// Plays to the end. `patience` is how long a silence may last beyond the forecast.
    pub fn play(mut self, forecast: &Forecast, patience: Duration) -> Result<Played> {
        self.converse(forecast, patience)?;
        let instances = self.instances()?;
        let is_running = instances.iter().any(|instance| instance.is_running);
        self.play.run_out(self.test);
        if is_running && (forecast.is_endless() || self.calls as usize > forecast.most_calls()) {
            self.play.mark_endless();
        }
        // A one-way message that no instance took stays in the engine's queue.
        let may_be_queued = self.has_sent_one_way && self.requests.len() > instances.len();
        self.site.past.extend(instances.iter().map(|instance| instance.id.clone()));
        Ok(Played {
            coverage: self.coverage(&instances)?,
            play: self.play.clone(),
            took: self.last_message.saturating_sub(forecast.busy_until),
            was_abandoned: self.was_abandoned || is_running || self.unanswered > 0,
            has_leftovers: is_running || self.unanswered > 0 || may_be_queued,
        })
    }

    fn converse(&mut self, forecast: &Forecast, patience: Duration) -> Result<()> {
        let (most_calls, mut over_since) = (forecast.most_calls(), None);
        loop {
            self.remote.check_halt()?;
            while let Some(action) = self.play.poll(self.test, self.now()) {
                self.perform(action);
            }
            over_since = self.play.is_over().then(|| over_since.unwrap_or_else(Instant::now));
            let is_watched_out = over_since.is_some_and(|since: Instant| {
                since.elapsed() > self.test.suite().timeout() + patience
            });
            let is_cut_off =
                forecast.is_endless() && self.started.elapsed() > forecast.busy_until + patience;
            if is_watched_out || is_cut_off || self.calls as usize > most_calls {
                return Ok(());
            }
            let pause = (self.silence() / 2).clamp(LEAST_PAUSE, MOST_PAUSE);
            let left = self.play.deadline().map(|due| due.saturating_sub(self.now()));
            if self.receive(left.map_or(pause, |left| left.min(pause)))? {
                continue;
            }
            // A message may have come while the engine was being asked.
            if self.is_still(forecast, patience)? && !self.receive(Duration::ZERO)? {
                let Some(due) = self.play.deadline() else { return Ok(()) };
                self.skipped += due.saturating_sub(self.now());
            }
        }
    }

    fn now(&self) -> Duration {
        self.started.elapsed() + self.skipped
    }

    fn silence(&self) -> Duration {
        self.started.elapsed().saturating_sub(self.last_message)
    }

    fn server(&self) -> &'a Server {
        &self.remote.servers[self.site.server]
    }

    /// The instances that this run has started.
    fn instances(&self) -> Result<Vec<Instance>> {
        let mut instances = self.remote.product.instances(self.server(), self.site.name)?;
        instances.retain(|instance| !self.site.past.contains(&instance.id));
        Ok(instances)
    }

    /// Whether nothing more is to be expected of the process, unless the tracks act.
    fn is_still(&mut self, forecast: &Forecast, patience: Duration) -> Result<bool> {
        let is_overdue = self.silence() > patience && self.now() > forecast.busy_until + patience;
        if self.unanswered > 0 && !is_overdue {
            return Ok(false);
        }
        let instances = self.instances()?;
        if self.unanswered > 0 || instances.iter().any(|instance| instance.is_running) {
            self.was_abandoned |= is_overdue;
            return Ok(is_overdue);
        }
        // An instance may be yet to start, and one that has ended may have a message on its way.
        let is_complete = !instances.is_empty() && !forecast.promises_more_than(self.play.output());
        Ok(is_complete || self.silence() > patience)
    }

    fn coverage(&self, instances: &[Instance]) -> Result<Option<Coverage>> {
        let mut names = HashSet::default();
        for instance in instances {
            match self.remote.product.activities(self.server(), &instance.id)? {
                Some(begun) => names.extend(begun),
                None => return Ok(None),
            }
        }
        let is_unlisted =
            instances.is_empty() && (self.calls > 0 || self.play.output().reply().is_some());
        Ok((!is_unlisted).then(|| coverage::of(self.guest, &names)))
    }

    fn perform(&mut self, action: Action) {
        self.last_message = self.started.elapsed();
        match action {
            Action::Send { ticket, envelope, .. } => self.send(ticket, &envelope),
            Action::Answer { call, answer } => self.answer(call, answer),
        }
    }

    fn send(&mut self, ticket: Ticket, envelope: &Envelope) {
        let Some(inlet) = self.guest.wiring.inlets[ticket.port] else {
            return self.play.respond(self.test, self.now(), ticket, Answer::Refused);
        };
        let bound = &self.guest.wiring.operations[inlet.operation].1;
        let url = self.server().url(&ports::offered(self.site.name, self.link_of(inlet)));
        let body = self.outward(&soap::write(envelope, Version::Soap11, bound.input.wrapper));
        let (client, action) = (self.remote.client.clone(), bound.action.clone());
        let events = self.events.0.clone();
        let request = async move {
            let response = client.post(url, &action, Version::Soap11, body).await;
            _ = events.send(Event::Response(ticket, response));
        };
        self.requests.spawn_on(request, self.remote.runtime.handle());
        self.unanswered += 1;
        self.has_sent_one_way |= bound.operation.output.is_none();
    }

    /// The index of the link that a request goes to: the sender's, or one that receives it.
    fn link_of(&self, inlet: Inlet) -> usize {
        let (interface, root) = (self.guest.variant.interface(), self.guest.process.root());
        let operation = &interface.operations[inlet.operation];
        let fit = |&index: &usize| {
            let link = &interface.links[index];
            let receives = bpel::walk(root).filter(|tag| bpel::is_inbound(*tag)).any(|tag| {
                tag.attribute("partnerLink") == Some(link.name.local())
                    && tag.attribute("operation") == Some(operation.name)
            });
            let offers = link.my_role.as_ref().is_some_and(|it| it.name == operation.port_type);
            (offers, inlet.link == Some(link.name), receives)
        };
        (0..interface.links.len()).rev().max_by_key(fit).unwrap_or_default()
    }

    fn answer(&mut self, call: u32, answer: Answer) {
        let Some((caller, version, wrapper)) = self.waiting.remove(&call) else { return };
        match answer {
            Answer::Reply(envelope) => {
                let text = self.outward(&soap::write(&envelope, version, wrapper));
                caller.reply(matches!(envelope.payload, Payload::Fault(_)), version, text);
            }
            Answer::Accepted => caller.accept(),
            Answer::Refused => drop(caller),
        }
    }

    /// Handles the next message, if one comes in time.
    fn receive(&mut self, wait: Duration) -> Result<bool> {
        let Ok(event) = self.events.1.recv_timeout(wait) else { return Ok(false) };
        self.last_message = self.started.elapsed();
        match event {
            Event::Call(call) => self.take_call(call)?,
            Event::Response(ticket, response) => self.take_response(ticket, response?)?,
        }
        Ok(true)
    }

    fn take_response(&mut self, ticket: Ticket, response: Response) -> Result<()> {
        let response = Response { body: self.inward(&response.body), ..response };
        let answer = match response.envelope(&self.test.suite().ports[ticket.port].bound)? {
            Some(Envelope { payload: Payload::Fault(fault), .. }) => {
                let fault = self.remote.product.fault(&fault, &response)?;
                self.was_abandoned |= fault.is_none();
                fault.map_or(Answer::Accepted, |fault| Answer::Reply(fault.into()))
            }
            reply => reply.map_or(Answer::Accepted, Answer::Reply),
        };
        self.unanswered -= 1;
        self.play.respond(self.test, self.now(), ticket, answer);
        Ok(())
    }

    fn take_call(&mut self, Call { path, action, body, caller }: Call) -> Result<()> {
        let unusable = |cause: &str| {
            Diagnostic::new(format!("the engine's call of `{path}` {cause}")).external()
        };
        let Ok((Envelope { headers, payload: Payload::Data(body) }, version)) =
            soap::read(&self.inward(&body))
        else {
            return Err(unusable("is not a SOAP request"));
        };
        let wiring = self.guest.wiring;
        let addressed = self.test.suite().partner_at(&path).or_else(|| path.parse().ok());
        let links = self.guest.variant.interface().links.iter().zip(&wiring.partners);
        let offered = links.flat_map(|(link, &partner)| {
            let port_type = link.partner_role.as_ref().map(|role| role.name);
            let own = wiring.operations.iter().filter(move |it| Some(it.0.port_type) == port_type);
            own.map(move |(operation, bound)| ((partner, *operation), bound))
        });
        let offered: Vec<_> = offered.collect();
        let own = offered.iter().copied().filter(|((partner, _), _)| Some(*partner) == addressed);
        // A link may have been given another's address, or a message that fits no operation.
        let ((partner, operation), bound, literal) = soap::recognise(own.clone(), &body, &action)
            .or_else(|| soap::recognise(offered.iter().copied(), &body, &action))
            .or_else(|| own.clone().next().map(|(route, bound)| (route, bound, body.clone())))
            .ok_or_else(|| unusable("fits no operation"))?;
        let (call, partner) = (self.calls, addressed.unwrap_or(partner));
        self.calls += 1;
        self.waiting.insert(call, (caller, version, bound.output.wrapper));
        let envelope = Envelope { headers, payload: Payload::Data(literal) };
        if let Some(answer) =
            self.play.call(self.test, self.now(), partner, operation, envelope, call)
        {
            self.answer(call, answer);
        }
        Ok(())
    }

    /// A track's message, with the partners' addresses in it changed to those of the mocks.
    fn outward(&self, text: &str) -> String {
        text.replace(&*self.test.suite().base_url, &self.remote.mocks.base_url(self.site.name))
    }

    /// The process's message, without whatever tells one deployment from another.
    fn inward(&self, bytes: &[u8]) -> Vec<u8> {
        String::from_utf8_lossy(bytes)
            .replace(&self.remote.mocks.base_url(self.site.name), &self.test.suite().base_url)
            .replace(self.server().services.as_str(), ANY_ENGINE)
            .replace(self.site.name.local(), "process")
            .into_bytes()
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.remote.mocks.connect(self.site.name, None);
    }
}
