//! BPELUnit suites, played with no process or against a scripted one.

mod loading;
mod stand_by;
mod strict;

use bpelmorph::diagnostic::Result;
use bpelmorph::suite::{Mode, Play, Suite, Test};
use regex::Regex;

use crate::support::Project;

/// Loads a suite with the partners `p` and `q` from what follows its `deployment`. In the text,
/// `@P.ask` names a port and an operation, `{5}` is a message, and `{is 5}` a condition on one.
fn load(body: &str, files: &[(&str, &str)]) -> Result<Suite> {
    let shorthands = [
        (r"@(\w+)\.(\w+)", r#"service="s:shop" port="$1" operation="$2""#),
        (r"\{is ([^}]*)\}", "<condition><expression>s:m</expression><value>$1</value></condition>"),
        (r"\{(\d+)\}", "<data><s:m>$1</s:m></data>"),
        (r"\{(\$[^}]*)\}", "<template><s:m>$1</s:m></template>"),
    ];
    let expand = |text: String, (short, long)| {
        Regex::new(short).unwrap().replace_all(&text, long).into_owned()
    };
    let body = shorthands.into_iter().fold(body.to_owned(), expand);
    let text = format!(
        r#"<testSuite xmlns="http://www.bpelunit.org/schema/testSuite" xmlns:s="urn:shop"><name>Shop</name>
<deployment><put name="shop" type="fixed"><wsdl>shop.wsdl</wsdl></put>
<partner name="p" wsdl="shop.wsdl"/><partner name="q" wsdl="shop.wsdl"/></deployment>
{body}</testSuite>"#
    );
    let project = Project::empty();
    project.write("shop.wsdl", include_str!("shop.wsdl")).write("shop.bpts", text);
    for (name, text) in files {
        project.write(name, text);
    }
    Suite::load(&project.path("shop.bpts"))
}

/// A case named `t`, in which `$n` is 7.
fn case(client: &str, p: &str, q: &str) -> String {
    let track = |name, track: &str| {
        let (assume, activities) =
            track.strip_prefix("unassumed").map_or(("", track), |rest| ("false()", rest));
        format!(r#"<partnerTrack name="{name}" assume="{assume}">{activities}</partnerTrack>"#)
    };
    format!(
        r#"<setUp><script>#set($n = 7) #set($list = ['a', 'b'])</script></setUp>
<testCases><testCase name="t"><clientTrack>{client}</clientTrack>{}{}</testCase></testCases>"#,
        track("p", p),
        track("q", q)
    )
}

#[track_caller]
fn tests(body: &str) -> Vec<Test> {
    load(body, &[]).and_then(|suite| suite.tests()).unwrap_or_else(|error| panic!("{error}"))
}

fn alone(test: &Test) -> Play {
    let mut play = Play::new(test, Mode::Recorded);
    play.run_alone(test);
    play
}

/// The verdict of a test with no process, and its problem in words.
fn outcome(test: &Test) -> String {
    let play = alone(test);
    play.problem().map_or(play.verdict().to_string(), |problem| {
        format!("{}: {}", problem.verdict(), problem.describe(test))
    })
}

fn asks(send: &str, receive: &str) -> String {
    format!("<sendReceive @P.ask><send{send}</send><receive{receive}</receive></sendReceive>")
}

fn answers(receive: &str, send: &str) -> String {
    format!("<receiveSend @P.ask><send{send}</send><receive{receive}</receive></receiveSend>")
}
