//! Every command on small and on awkward inputs, as a Markdown table of seconds.

use std::fs;
use std::path::Path;
use std::time::Duration;

use itertools::Itertools;
use tempfile::TempDir;

use crate::command::{generated, measure_within, seconds_until_ready};

const LIMIT: Duration = Duration::from_secs(60);

/// `FEW` stands for the input's own choice of mutants.
const COMMANDS: [(&str, &str); 10] = [
    ("check", "check ."),
    ("mutants", "mutants ."),
    ("test", "test ."),
    ("analyze", "analyze . FEW"),
    ("report", "report bpelmorph-out"),
    ("locate", "locate ."),
    ("relations", "relations follow-ups ."),
    ("generate", "generate . FEW"),
    ("mine", "mine . FEW --runs 200"),
    ("study", "study study.toml"),
];

type Make = fn() -> Option<TempDir>;

pub fn table() {
    let names = COMMANDS.iter().map(|(name, _)| format!("`{name}`")).join(" | ");
    println!("| Input | `init` | {names} | `serve` |\n|---|{}", "--:|".repeat(COMMANDS.len() + 2));
    let inputs: [(&str, &str, Make); 8] = [
        ("Loan approval", "100%", || copy("corpora/loan-approval")),
        ("Extended loan approval", "100%", || copy("corpora/loan-approval-extended")),
        ("Real process of 387 activities", "100%", real_process),
        ("XSLT in a parallel `forEach`; 20 mutants", "20", transformations),
        ("Parallel `forEach` of 2,000; 20 mutants", "20", wide_for_each),
        ("Messages of 1 MB", "100%", large_messages),
        ("4,000 activities, 10 rows; 2,000 mutants", "2000", || generated(4000, 10)),
        ("100,000 rows, 20 activities; 20 mutants", "20", || generated(20, 100_000)),
    ];
    for (name, sample, make) in inputs {
        let Some(folder) = make() else { continue };
        edit(&folder, "study.toml", |_| {
            format!("subjects = ['.']\nrepeats = 1\ntreatments.selection.few.sample = '{sample}'")
        });
        let show =
            |outcome: Result<f64, String>| outcome.map_or_else(|why| why, |it| format!("{it:.2}"));
        let time = |arguments: &str| {
            let arguments = arguments.replace("FEW", &format!("--sample {sample}"));
            show(measure_within(LIMIT, folder.path(), &arguments).map(|it| it.seconds))
        };
        let process = "NhincComponentAuditLog.bpel";
        let has_suite = !folder.path().join(process).exists();
        let init = if has_suite { "-".into() } else { time(&format!("init {process}")) };
        let times = COMMANDS.iter().map(|(_, arguments)| time(arguments)).join(" | ");
        println!("| {name} | {init} | {times} | {} |", show(seconds_until_ready(folder.path())));
    }
}

fn copy(folder: &str) -> Option<TempDir> {
    let (from, to) = (Path::new(env!("CARGO_MANIFEST_DIR")).join(folder), TempDir::new().unwrap());
    for entry in walkdir::WalkDir::new(&from) {
        let path = entry.ok()?.into_path();
        let target = to.path().join(path.strip_prefix(&from).unwrap());
        if path.is_dir() {
            fs::create_dir_all(target)
        } else {
            fs::write(target, fs::read(path).unwrap())
        }
        .unwrap();
    }
    Some(to)
}

fn edit(folder: &TempDir, file: &str, change: impl Fn(String) -> String) {
    let path = folder.path().join(file);
    fs::write(&path, change(fs::read_to_string(&path).unwrap_or_default())).unwrap();
}

fn real_process() -> Option<TempDir> {
    copy("../shared/wild/connect-health-gateway")
}

fn transformations() -> Option<TempDir> {
    let folder = copy("../shared/mubpel/squaresSum_3")?;
    edit(&folder, "bpelmorph.toml", |_| {
        "process = 'squaresSum_3.bpel'\nsuite = 'squaresSumPlantilla.bpts'".into()
    });
    Some(folder)
}

fn wide_for_each() -> Option<TempDir> {
    let folder = copy("tests/tiny")?;
    let body = "<forEach counterName='i' parallel='yes'><startCounterValue>1</startCounterValue>\
        <finalCounterValue>$in.n</finalCounterValue><scope><sequence>\
        <assign><copy><from>$x + $i</from><to>$x</to></copy></assign>\
        <invoke partnerLink='left' operation='ask' inputVariable='in' outputVariable='out'/>\
        </sequence></scope></forEach><assign><copy><from>$x</from><to>$out.r</to></copy></assign>";
    edit(&folder, "tiny.bpel", |text| text.replace("<!-- body -->", body));
    edit(&folder, "tiny.bpts", |text| {
        let (start, end) = (
            text.find("<receiveSend").unwrap(),
            text.find("</receiveSend>").unwrap() + "</receiveSend>".len(),
        );
        format!("{}{}{}", &text[..start], text[start..end].repeat(2000), &text[end..])
    });
    edit(&folder, "tiny.csv", |_| "n,expected,calls\n2000,2001000,l\n".into());
    Some(folder)
}

fn large_messages() -> Option<TempDir> {
    let folder = copy("corpora/loan-approval")?;
    edit(&folder, "loan.csv", |text| {
        text.replace("\n", &format!("\n{}", "x".repeat(1 << 20)))
            .rsplit_once('\n')
            .unwrap()
            .0
            .into()
    });
    Some(folder)
}
