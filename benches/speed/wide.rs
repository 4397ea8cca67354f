//! Every command on small and on awkward inputs, as a Markdown table of seconds.

use std::fs;
use std::path::Path;
use std::time::Duration;

use itertools::Itertools;
use tempfile::TempDir;

use crate::command::{generated, measure_within};

const LIMIT: Duration = Duration::from_secs(10);

/// `ANALYZE` stands for the input's own options for `analyze`.
const COMMANDS: [(&str, &str); 9] = [
    ("check", "check ."),
    ("mutants", "mutants ."),
    ("test", "test ."),
    ("analyze", "analyze . ANALYZE"),
    ("report", "report bpelmorph-out"),
    ("locate", "locate ."),
    ("follow-ups", "relations follow-ups ."),
    ("generate", "generate . ANALYZE"),
    ("mine", "mine ."),
];

type Make = fn() -> Option<TempDir>;

pub fn table() {
    println!(
        "| Input | `init` | {} |",
        COMMANDS.iter().map(|(name, _)| format!("`{name}`")).join(" | ")
    );
    println!("|{}", "---|".repeat(COMMANDS.len() + 2));
    let inputs: [(&str, &str, Make); 8] = [
        ("Loan approval", "", || copy("corpora/loan-approval")),
        ("Extended loan approval", "", || copy("corpora/loan-approval-extended")),
        ("Real process of 387 activities", "", real_process),
        ("XSLT in a parallel `forEach`; 20 mutants", "--sample 20", transformations),
        ("Parallel `forEach` of 2,000; 20 mutants", "--sample 20", wide_for_each),
        ("Messages of 1 MB", "", large_messages),
        ("4,000 activities, 10 rows; 2,000 mutants", "--sample 2000", || generated(4000, 10)),
        ("100,000 rows, 20 activities; 20 mutants", "--sample 20", || generated(20, 100_000)),
    ];
    for (name, options, make) in inputs {
        let Some(folder) = make() else { continue };
        let time = |arguments: &str| match measure_within(LIMIT, folder.path(), arguments) {
            Ok(measure) => format!("{:.2}", measure.seconds),
            Err(why) => why,
        };
        let process = "NhincComponentAuditLog.bpel";
        let init = if folder.path().join(process).exists() {
            time(&format!("init {process}"))
        } else {
            String::new()
        };
        println!(
            "| {name} | {init} | {} |",
            COMMANDS
                .iter()
                .map(|(_, arguments)| time(&arguments.replace("ANALYZE", options)))
                .join(" | ")
        );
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
