//! Partners that stand by, and what counts as output.

use std::sync::Arc;
use std::time::Duration;

use bpelmorph::soap::{self, Envelope};
use bpelmorph::suite::{
    Action, Answer, CLIENT, Comparer, Mode, Operation, Play, Test, Ticket, Verdict,
};
use bpelmorph::velocity::Variables;
use bpelmorph::xml::{Element, Name};

use super::{answers, asks, case, tests};

const P: usize = 1;
const Q: usize = 2;

/// Stands in for a process, which the test scripts.
struct Process {
    test: Test,
    play: Play,
    now: Duration,
    /// The requests that it has had, with their text. One-way ones are accepted at once.
    requests: Vec<(Ticket, String)>,
}

fn message(text: &str) -> Element {
    soap::literal([Element::leaf(Name::new("urn:shop", "m"), text)])
}

impl Process {
    fn new(test: &Test, mode: Mode) -> Self {
        let mut process = Self {
            test: test.clone(),
            play: Play::new(test, mode),
            now: Duration::ZERO,
            requests: Vec::new(),
        };
        process.poll();
        process
    }

    fn standing_by(client: &str, p: &str, q: &str) -> Self {
        Self::new(&tests(&case(client, p, q))[0], Mode::StandBy)
    }

    fn poll(&mut self) -> Option<Answer> {
        let mut answered = None;
        while let Some(action) = self.play.poll(&self.test, self.now) {
            match action {
                Action::Answer { answer, .. } => answered = Some(answer),
                Action::Send { ticket, envelope, .. } => {
                    self.requests.push((ticket, envelope.payload.view().text().to_string()));
                    if self.test.suite().ports[ticket.port].bound.operation.output.is_none() {
                        self.play.respond(&self.test, self.now, ticket, Answer::Accepted);
                    }
                }
            }
        }
        answered
    }

    /// Lets time pass up to the next deadline.
    fn wait(&mut self) -> Option<Answer> {
        self.now = self.play.deadline().unwrap();
        self.poll()
    }

    /// Calls a partner, waits for its answer, and gives that in a word.
    fn call(&mut self, partner: usize, operation: &str) -> String {
        let operation = Operation::new(Name::new("urn:shop", "Shop"), operation);
        let at_once =
            self.play.call(&self.test, self.now, partner, operation, message("1").into(), 0);
        let mut answer = at_once.or(self.poll());
        while answer.is_none() {
            answer = self.wait();
        }
        match answer.unwrap() {
            Answer::Reply(Envelope { payload, .. }) => payload.view().text().to_string(),
            other => format!("{other:?}"),
        }
    }

    fn calls(&mut self, partner: usize, operations: &str) -> String {
        operations
            .split(' ')
            .map(|operation| self.call(partner, operation))
            .collect::<Vec<_>>()
            .join(" ")
    }

    fn reply(mut self, text: &str) -> Play {
        self.play.respond(
            &self.test,
            self.now,
            self.requests[0].0,
            Answer::Reply(message(text).into()),
        );
        self.play.run_out(&self.test);
        self.play
    }
}

fn client() -> String {
    asks(">{1}", ">{is 5}")
}

fn exchange(operation: &str, reply: u32) -> String {
    answers(">", &format!(">{{{reply}}}")).replace("P.ask", &format!("P.{operation}"))
}

#[test]
fn a_partner_picks_the_next_exchange_of_the_operation_and_repeats_the_last() {
    let script = exchange("ask", 1) + &exchange("other", 2) + &exchange("ask", 3);
    let chosen =
        exchange("ask", 1) + &exchange("ask", 2).replace("@P.ask", r#"@P.ask assume="$n = 0""#);
    for (track, calls, expected, needs_strict_run) in [
        (script.clone(), "ask other ask", "1 2 3", false),
        (script.clone(), "ask other ask ask other", "1 2 3 3 2", true),
        (script.clone(), "other ask ask ask", "2 1 3 3", true),
        (format!("unassumed{script}"), "ask ask other ask", "1 3 2 3", true),
        (chosen, "ask ask", "1 1", true),
        (exchange("ask", 1), "ask other", "1 Refused", false),
        (String::new(), "ask", "Refused", false),
    ] {
        let mut process = Process::standing_by(&client(), &track, "");
        assert_eq!(process.calls(P, calls), expected);
        assert_eq!(process.now, Duration::ZERO);
        assert_eq!(process.reply("5").needs_strict_run(), needs_strict_run, "{calls}");
    }
}

#[test]
fn a_strict_partner_refuses_what_its_script_does_not_expect() {
    let mut process =
        Process::new(&tests(&case(&client(), &exchange("ask", 1), ""))[0], Mode::Strict);
    assert_eq!(process.calls(P, "ask ask"), "1 Refused");
    assert_eq!(process.reply("5").verdict(), Verdict::Passed);
}

#[test]
fn a_failed_condition_is_the_verdict_and_the_answer_is_still_given() {
    let mut process = Process::standing_by(&client(), &answers(">{is 2}", ">{3}"), "");
    assert_eq!(process.calls(P, "ask ask"), "3 3");
    let play = process.reply("5");
    assert_eq!((play.verdict(), play.needs_strict_run()), (Verdict::Failed, false));
    assert_eq!(play.output().reply(), Some(&message("5")));
}

#[test]
fn a_repeated_exchange_repeats_its_callback() {
    for track in [
        "<receiveSendAsynchronous><receive @P.tell/><send @Client.tell>{4}</send></receiveSendAsynchronous>",
        "<receiveOnly @P.tell/><sendOnly @Client.tell>{4}</sendOnly>",
    ] {
        let mut process = Process::standing_by(&client(), track, "");
        assert_eq!(process.calls(P, "tell tell"), "Accepted Accepted");
        assert_eq!(
            process.requests.iter().map(|request| &request.1).collect::<Vec<_>>(),
            ["1", "4", "4"]
        );
    }
}

#[test]
fn a_partner_that_left_the_source_run_unanswered_stays_out() {
    let source =
        &tests(&case(&client(), &exchange("ask", 1), &format!("unassumed{}", exchange("ask", 2))))
            [0];
    let mut original = Process::new(source, Mode::Strict);
    assert_eq!([original.calls(P, "ask ask"), original.calls(Q, "ask")], ["1 Refused", "Refused"]);
    let source = source.with_outages(original.play.refused(source));
    for test in [source.derive("follow-up", Variables::new()).unwrap(), source] {
        let mut process = Process::new(&test, Mode::StandBy);
        assert_eq!(
            [process.calls(P, "ask ask"), process.calls(Q, "ask")],
            ["1 Refused", "Refused"]
        );
        assert_eq!(process.reply("5").verdict(), Verdict::Passed);
    }
}

#[test]
fn a_partner_that_has_timed_out_still_answers() {
    let mut process = Process::standing_by(
        "<sendOnly @P.tell>{1}</sendOnly>",
        &(exchange("ask", 1) + &exchange("ask", 2)),
        "",
    );
    process.wait();
    assert!(process.play.is_over());
    assert_eq!(process.calls(P, "ask ask"), "1 2");
    assert_eq!(
        (process.play.verdict(), process.play.output().sent(P).count()),
        (Verdict::Error, 2)
    );
}

#[test]
fn a_call_after_the_tracks_have_ended_is_output_and_leaves_the_verdict() {
    let mut process =
        Process::standing_by("<sendOnly @P.tell>{1}</sendOnly>", &exchange("ask", 1), "");
    assert_eq!(process.calls(P, "ask ask"), "1 1");
    assert_eq!(
        (process.play.verdict(), process.play.output().sent(P).count()),
        (Verdict::Passed, 2)
    );
}

#[test]
fn a_scripted_wait_is_honoured_but_a_dependency_does_not_hold_up_the_process() {
    let slow = format!(
        "<wait><waitForMilliseconds>9000</waitForMilliseconds></wait>{}",
        exchange("ask", 1)
    );
    let mut process = Process::standing_by(&client(), &slow, "");
    assert_eq!((process.call(P, "ask"), process.now), ("1".into(), Duration::from_secs(9)));
    assert_eq!(process.reply("5").verdict(), Verdict::Passed);

    let [first, second] = ["id", "dependsOn"]
        .map(|it| exchange("ask", 2).replace("@P.ask", &format!(r#"@P.ask {it}="a""#)));
    let mut process = Process::standing_by(&client(), &first, &second);
    assert_eq!(process.call(Q, "ask"), "2");
    assert!(process.now < Duration::from_secs(1) && process.play.needs_strict_run());
}

#[test]
fn outputs_differ_by_meaning_and_not_by_spelling_or_order_across_partners() {
    let test = &tests(&case(&client(), &exchange("ask", 1), &exchange("ask", 2)))[0];
    let run = |partners: &[usize], is_late: bool, reply: &str| {
        let mut process = Process::new(test, Mode::StandBy);
        partners.iter().for_each(|&partner| drop(process.call(partner, "ask")));
        is_late.then(|| process.wait());
        process.reply(reply).into_output()
    };
    let (original, comparer) = (run(&[P, Q], false, "10"), Comparer::new(test.suite(), &[]));
    for (other, expected) in [
        (run(&[Q, P], false, "10.0"), None),
        (
            run(&[P, Q], false, "11"),
            Some(r#"client gets a reply from `ask` with "11" instead of "10" at m"#),
        ),
        (run(&[P], false, "10"), Some("q gets nothing instead of a call of `ask`")),
        (run(&[P, P, Q], false, "10"), Some("p gets a call of `ask` as well")),
        (run(&[P, Q, 9], false, "10"), Some("an undeclared partner gets a call of `ask` as well")),
        (
            run(&[P, Q], true, "10"),
            Some("client gets no reply from `ask` instead of a reply from `ask`"),
        ),
    ] {
        assert_eq!(original.same(&other, &comparer), expected.is_none());
        assert_eq!(original.first_difference(&other, &comparer).as_deref(), expected);
    }
    assert_eq!(run(&[P, Q], true, "10").reply(), None);
}

#[test]
fn a_changed_test_sends_its_edits_and_stands_by_with_its_defaults() {
    let echo = answers(">", ">{$xpath.evaluateAsString('s:m', $request)}");
    let source = &tests(&case(&client(), &echo, "unassumed<receiveOnly @Q.ask/>"))[0];
    let mut test = source.derive("follow-up", Variables::new()).unwrap();
    for partner in [CLIENT, P] {
        test.edit_messages(
            partner,
            Arc::new(|_, literal| *literal = message(&format!("{}0", literal.text()))),
        );
    }
    test.set_delay(P, Some("ask"), Duration::from_secs(3));
    test.stand_by_with(
        Q,
        vec![(
            source.suite().ports.iter().position(|port| port.partner == Q).unwrap(),
            bpelmorph::soap::Payload::Data(message("8")),
        )],
    );
    assert_eq!(Process::new(source, Mode::StandBy).call(P, "ask"), "1");
    let mut process = Process::new(&test, Mode::StandBy);
    assert_eq!(
        [process.call(P, "ask"), process.call(Q, "ask"), process.requests[0].1.clone()],
        ["10", "8", "10"]
    );
    assert_eq!(process.now, Duration::from_secs(3));
}
