//! What `probe` found, and the history of its plans.

use std::path::Path;

use itertools::Itertools;

use super::chart::Bars;
use super::wording::counted;
use super::{Folder, PAGE, RESULTS, write_json};
use crate::diagnostic::{Diagnostic, Result, brief, read_bytes};
use crate::results::{PlannedCall, ProbeFailure, Probing, Round};
use crate::xml::escape_text;

const HISTORY: &str = "history.jsonl";
const CHART: &str = "history.svg";
const CHARTED_ROUNDS: usize = 60;
const WIDTH: usize = 400;

pub const PROBING_FILES: &[&str] = &[RESULTS, PAGE, HISTORY, CHART];

/// Appends a round to the history in a folder, and gives the latest rounds.
pub fn append_round(folder: &Path, round: &Round) -> Result<Vec<Round>> {
    let path = folder.join(HISTORY);
    let mut lines = if path.exists() { read_bytes(&path)? } else { Vec::new() };
    serde_json::to_writer(&mut lines, round).map_err(Diagnostic::new)?;
    lines.push(b'\n');
    Folder::claim(folder, &[])?.write(HISTORY, &lines)?;
    let rounds = serde_json::Deserializer::from_slice(&lines).into_iter::<Round>();
    let latest = rounds.tail(CHARTED_ROUNDS).collect::<Result<_, _>>();
    latest.map_err(|cause| Diagnostic::io("read", &path, cause))
}

pub fn write_probing(out: &Folder, probing: &Probing) -> Result<()> {
    out.write_with(RESULTS, |file| write_json(file, probing))?;
    let chart = (!probing.history.is_empty()).then(|| history(&probing.history).svg());
    chart.iter().try_for_each(|chart| out.write(CHART, chart))?;
    let page = format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'\">\n\
         <title>probe · bpelmorph</title>\n<pre>{}</pre>\n{}</html>\n",
        escape_text(&probing_text(probing)),
        chart.unwrap_or_default(),
    );
    out.write(PAGE, page)
}

fn history(rounds: &[Round]) -> Bars {
    let row = |round: &Round| {
        let total = |at: usize| round.plan.iter().map(|call| call.tally()[at]).sum();
        (round.time.clone(), (0..3).map(total).collect())
    };
    Bars {
        title: "Role compliance by run".into(),
        unit: "calls".into(),
        series: ["as planned", "against the plan", "inconclusive"].map(String::from).into(),
        rows: rounds.iter().map(row).collect(),
    }
}

pub fn probing_text(probing: &Probing) -> String {
    let Probing { endpoint, calls, failures, paths, plan, .. } = probing;
    let classes = paths.iter().map(|class| format!("{}: {}", class.operation, class.path));
    let planned = plan.iter().map(|call| {
        let PlannedCall { role, operation, expect, permitted, denied, inconclusive } = call;
        format!(
            "{expect:?} {} to {operation}: \
             {permitted} permitted, {denied} denied, {inconclusive} inconclusive",
            brief(role, WIDTH),
        )
    });
    let (calls, found) = (counted(*calls, "call"), counted(failures.len(), "failure"));
    let ending = if probing.stopped.is_some() { ", stopped early" } else { "" };
    let sections = [{ classes }.join("\n"), { planned }.join("\n")].into_iter();
    sections
        .chain(failures.iter().map(failure))
        .chain([format!("{endpoint}: {calls}, {found}{ending}")])
        .filter(|section| !section.is_empty())
        .join("\n\n")
}

fn failure(ProbeFailure { operation, request, reason, replay, earlier }: &ProbeFailure) -> String {
    let mut lines = vec![format!("FAILED {operation}: {}", reason.replace('\n', "\n  "))];
    lines.extend(earlier.iter().map(|request| format!("  after    {}", brief(request, WIDTH))));
    lines.push(format!("  request  {}", brief(request, 10 * WIDTH)));
    lines.extend(replay.iter().map(|options| format!("  replay   {options}")));
    lines.join("\n")
}
