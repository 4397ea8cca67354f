//! BPELUnit's verdicts.

use bpelmorph::suite::{Ending, Verdict};

use super::{alone, answers, asks, case, outcome, tests};

/// Checks how the outcome of a case with these tracks starts.
#[track_caller]
fn ends(client: &str, p: &str, q: &str, expected: &str) {
    let actual = outcome(&tests(&case(client, p, q))[0]);
    assert!(actual.starts_with(expected), "{actual}\nfor {client}\n{p}\n{q}");
}

fn condition(expression: &str, value: &str) -> String {
    format!("<condition><expression>{expression}</expression><value>{value}</value></condition>")
}

#[test]
fn a_condition_is_its_two_sides_joined_as_text() {
    for (expression, value, expected) in [
        ("s:m", "5", "passed"),
        ("//s:m", "'5'", "passed"),
        ("s:m", "6", "failed: client checks `s:m`: expected 6, got '5'"),
        ("/s:m", "5", "failed: client checks `/s:m`: expected 5, got no node"),
        ("m", "5", "failed"),
        ("s:m", "abc", "failed"),
        ("s:m", "", "error"),
        ("s:m", "'x' or true()", "passed"),
        ("s:none", "''", "failed"),
        ("'false'", "true()", "passed"),
        ("s:m + 2", "$n", "passed"),
        ("s:m", "$unknown", "error: there is no variable `$unknown`"),
        ("concat(count($list), $list[2])", "'2b'", "passed"),
        ("$request/s:m", "5", "passed"),
        ("abs(s:m - 6)", "1", "passed"),
        ("concat($testCaseName, $testCaseCount, $putName)", "'t1shop'", "passed"),
        ("$partnerTrackURL", "'http://localhost:7777/ws/client'", "passed"),
    ] {
        let receive = format!(">{}", condition(expression, value));
        ends(&asks(">{1}", &receive), &answers(">", ">{5}"), "", expected);
    }
}

#[test]
fn an_error_outranks_a_failure_within_one_receive() {
    ends(&asks(">{1}", ">{is 6}{is $unknown}"), &answers(">", ">{5}"), "", "error");
}

#[test]
fn a_partner_that_fails_decides_the_verdict() {
    ends(&asks(">{1}", ">"), &answers(">{is 2}", ">{5}"), "", "failed: p checks");
}

#[test]
fn a_fault_must_be_expected_as_it_comes() {
    let fault = r#" fault="true">{5}"#;
    let coded = r#" fault="true" faultcode="s:late" faultstring="too late">{5}"#;
    let in_detail = format!(r#" fault="true">{}"#, condition("*/detail/s:m", "5"));
    for (sent, received, expected) in [
        (fault, r#" fault="true" faultstring="BPELUnit Framework Generated Fault">"#, "passed"),
        (fault, &in_detail, "passed"),
        (fault, r#" fault="true">{is 5}"#, "failed"),
        (fault, ">", "failed: client gets the wrong answer from `ask`: expected a normal reply"),
        (">{5}", r#" fault="true">"#, "failed"),
        (coded, r#" fault="true" faultcode="s:late">"#, "passed"),
        (coded, r#" fault="true" faultcode="s:early">"#, "failed"),
        (coded, r#" fault="true" faultstring="late">"#, "failed"),
    ] {
        ends(&asks(">{1}", received), &answers(">", sent), "", expected);
    }
    ends(&asks(fault, ">"), &answers(r#" fault="true">{is 5}"#, ">{5}"), "", "passed");
}

#[test]
fn each_kind_of_send_needs_its_own_kind_of_answer() {
    let (tells, hears) = ("<sendOnly @P.tell>{1}</sendOnly>", "<receiveOnly @P.tell/>");
    ends(tells, hears, "", "passed");
    ends(tells, &answers(">", ">{5}"), "", "error: client sends one way");
    ends(&asks(">{1}", ">"), hears, "", "error: client's request to `ask` is accepted");
    ends(tells, "", "", "error: nothing takes");
    ends(tells, &format!("unassumed{hears}"), "", "error: nothing takes");
    ends("", hears, "", "error: p gets no call of `tell` within 50 s");
    ends("", &format!("unassumed{hears}"), "", "passed");
}

#[test]
fn a_receive_takes_a_call_of_any_operation() {
    ends(&asks(">{1}", ">{is 5}"), &answers(">", ">{5}").replace("P.ask", "P.other"), "", "passed");
}

#[test]
fn delays_are_seconds_and_count_against_the_time_out() {
    for (delay, expected) in [
        (r#"delay="49.5""#, "passed"),
        (r#"delay="$n * 7.2""#, "error: client gets no response"),
        (r#"delay="s:m * 11""#, "error: client gets no response"),
        (r#"delay="-1""#, "passed"),
        (r#"delaySequence="1,60""#, "passed"),
        (r#"delaySequence="60,1""#, "error"),
        (r#"delaySequence="60,x""#, "passed"),
    ] {
        ends(&asks(">{1}", ">"), &answers(">", &format!(" {delay}>{{5}}")), "", expected);
    }
}

#[test]
fn a_call_to_a_busy_track_waits_for_its_next_receive() {
    let slow = |time| {
        format!(
            "<wait><waitForMilliseconds>{time}</waitForMilliseconds></wait>{}",
            answers(">", ">{5}")
        )
    };
    ends(&asks(">{1}", ">{is 5}"), &slow(49_000), "", "passed");
    ends(&asks(">{1}", ">{is 5}"), &slow(51_000), "", "error: client gets no response");
}

#[test]
fn an_assumption_chooses_among_activities() {
    let choice = |assume: &str, reply| {
        answers(">", reply).replace("@P.ask", &format!(r#"@P.ask assume="{assume}""#))
    };
    ends(
        &asks(">{1}", ">{is 6}"),
        &(choice("$n != 7", ">{5}") + &choice("$n = 7", ">{6}")),
        "",
        "passed",
    );
    ends(&asks(">{1}", ">"), &choice("---", ">{5}"), "", "error: `---` is not valid XPath");
}

#[test]
fn an_activity_waits_for_those_that_it_depends_on() {
    let hears =
        "<receiveOnly @P.tell>{is 1}</receiveOnly><receiveOnly @P.tell>{is 2}</receiveOnly>";
    let second = r#"<sendOnly dependsOn="first" @P.tell>{2}</sendOnly>"#;
    ends(second, hears, r#"<sendOnly id="first" delay="30" @P.tell>{1}</sendOnly>"#, "passed");
    ends(
        second,
        "",
        r#"<sendOnly id="first" assume="false()" @P.tell>{1}</sendOnly>"#,
        "error: client depends on",
    );
}

#[test]
fn an_asynchronous_answer_goes_to_its_port_or_to_the_reply_address() {
    let wsa = r#"<headerProcessor name="wsa"/>"#;
    for (client_header, partner_header, port, expected) in [
        ("", "", "Client", "passed"),
        ("", "", "Q", "error: nothing takes"),
        (wsa, wsa, "Q", "passed"),
        (wsa, "", "Client", "error: the message has no WS-Addressing `RelatesTo`"),
        ("", wsa, "Client", "error: the message has no WS-Addressing `ReplyTo`"),
    ] {
        let client = format!(
            "<sendReceiveAsynchronous><send @P.tell>{{1}}</send><receive @Client.tell>{{is 5}}</receive>{client_header}</sendReceiveAsynchronous>"
        );
        let p = format!(
            "<receiveSendAsynchronous>{partner_header}<receive @P.tell/><send @{port}.tell>{{5}}</send></receiveSendAsynchronous>"
        );
        ends(&client, &p, "", expected);
    }
}

#[test]
fn a_mapping_copies_text_into_the_answer() {
    let mapped = |copy| {
        answers(">", ">{0}")
            .replace("</receiveSend>", &format!("<mapping><copy {copy}/></mapping></receiveSend>"))
    };
    ends(&asks(">{3}", ">{is 3}"), &mapped(r#"from="s:m" to="//s:m""#), "", "passed");
    ends(
        &asks(">{3}", ">"),
        &mapped(r#"from="s:none" to="s:m""#),
        "",
        "error: this mapping selects no node",
    );
    ends(
        &asks(">{3}", ">"),
        &mapped(r#"from="s:m" to="s:none""#),
        "",
        "error: this mapping selects no node",
    );
}

#[test]
fn a_template_may_read_the_request() {
    let echo = answers(">", ">{$xpath.evaluateAsString('s:m * 2', $request)}");
    ends(&(asks(">{3}", ">{is 6}") + &asks(">{4}", ">{is 8}")), &echo.repeat(2), "", "passed");
}

#[test]
fn an_extracted_value_is_seen_within_its_scope() {
    for (scope, seen_in_activity, seen_in_track, seen_in_case) in [
        ("activity", 3, 7, 7),
        ("partnertrack", 3, 3, 7),
        ("testcase", 3, 3, 3),
        ("testsuite", 3, 3, 3),
    ] {
        let extraction =
            format!(r#"><dataExtraction expression="s:m" variable="n" scope="{scope}"/>"#);
        let client = asks(">{3}", &format!(">{{is {seen_in_activity}}}"))
            + &asks(">{$n}", &format!(">{{is {seen_in_track}}}"));
        let p =
            answers(&extraction, ">{$n}") + &answers(&format!(">{{is {seen_in_case}}}"), ">{$n}");
        ends(&client, &p, "", "passed");
    }
}

#[test]
fn a_value_of_suite_scope_is_carried_to_the_next_test() {
    let extraction = r#"><dataExtraction expression="s:m + $n" variable="n" scope="testsuite"/>"#;
    let test = &tests(&case(&asks(">{1}", ">{is 9}"), &answers(extraction, ">{$n}"), ""))[0];
    let first = alone(test);
    assert!(test.suite().carries);
    assert_eq!(first.verdict(), Verdict::Failed);
    assert_eq!(outcome(&test.with_carried(&first.carried())), "passed");
}

#[test]
fn rpc_parts_lose_their_namespace_and_their_wrapper() {
    for data in ["<s:word>hi</s:word>", "<word>hi</word>", "<s:echo><s:word>hi</s:word></s:echo>"] {
        let send = format!("><data>{data}</data>");
        let receive = format!(">{}", condition("word", "'hi'"));
        let [client, p] = [asks(&send, ">"), answers(&receive, "><data/>")]
            .map(|it| it.replace("P.ask", "Echo.echo"));
        ends(&client, &p, "", "passed");
    }
}

#[test]
fn only_an_inline_template_has_the_prefixes_of_the_suite() {
    for (template, expected) in [
        ("#if($n &gt; 1)<s:m>$n</s:m>#end <!-- $old -->", "passed"),
        ("<![CDATA[<m xmlns='urn:shop'>#if(1 < 2)$n#end</m>]]>", "passed"),
        ("<![CDATA[<s:m>$n</s:m>]]>", "error: this template expands to malformed XML"),
        ("<s:m>#if(</s:m>", "error: in this template"),
    ] {
        ends(
            &asks(&format!("><template>{template}</template>"), ">"),
            &answers(">{is 7}", ">{5}"),
            "",
            expected,
        );
    }
}

#[test]
fn a_record_tells_how_each_activity_ended() {
    let client = asks(">{1}", ">{is 5}") + &asks(">{1}", ">{is 5}{is 6}") + &asks(">{1}", ">");
    let test =
        &tests(&case(&client, &answers(">", ">{5}").repeat(3), "unassumed<receiveOnly @Q.tell/>"))
            [0];
    let tracks = alone(test).tracks(test);
    let letter = |ending: &Ending| match ending {
        Ending::Passed => 'P',
        Ending::Skipped => 'S',
        Ending::Problem(..) => 'F',
        Ending::Aborted => 'A',
    };
    let endings = tracks
        .iter()
        .map(|track| track.activities.iter().map(|it| letter(&it.ending)).collect::<String>());
    assert_eq!(endings.collect::<Vec<_>>(), ["PFA", "PPA", "S"]);
    let conditions = &tracks[0].activities[1].messages[1].conditions;
    assert_eq!(
        conditions.iter().map(|it| it.verdict).collect::<Vec<_>>(),
        [Verdict::Passed, Verdict::Failed]
    );
}
