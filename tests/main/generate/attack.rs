//! The generator against the proofs, on random processes.

use bpelmorph::bpel::Process;
use bpelmorph::engine::Program;
use bpelmorph::equivalence::Prover;
use bpelmorph::generate::{Options, generate};
use bpelmorph::mutation::{Catalogue, Mutant};
use bpelmorph::runner::Compiler;
use bpelmorph::subject::Subject;
use bpelmorph::values::{Rng, rng};
use rand::RngExt;
use rand::seq::IndexedRandom;

/// Each `@` and letter stands for a random choice from that letter's list. Those before the empty
/// one are the choices that end the nesting.
const GRAMMAR: [(char, &[&str]); 8] = [
    ('V', &["$x", "$y", "$out.r"]),
    ('K', &["0", "1", "2", "10", "255", "-1", "0.5"]),
    ('R', &["=", "!=", "&lt;", "&lt;=", "&gt;", "&gt;="]),
    (
        'N',
        &[
            "@V",
            "@V",
            "@K",
            "@K",
            "$in.n",
            "$in.p/a",
            "$in.p/price",
            "$in.p/ratio",
            "$in.p/extra",
            "count($in.p/item)",
            "",
            "@N + @N",
            "(@N - @N)",
            "@K * @N",
            "(@N) div @K",
            "(@N) mod 2",
            "floor(@N)",
            "ceiling((@N) div 3)",
            "($x - floor($x div 10))",
            "5 * (@N)",
            "count($in.p//d)",
            "sum($in.p/item)",
            "number($in.p/word)",
            "number($in.p/item[@K])",
        ],
    ),
    (
        'C',
        &[
            "@N @R @K",
            "@N @R @K",
            "@N @R @N",
            "$in.p/word = 'w'",
            "$in.p/flag = 'true'",
            "$in.p/extra",
            "$in.p/item @R @K",
            "",
            "@C and @C",
            "(@C or @C)",
            "not(@C)",
        ],
    ),
    ('P', &["c", "d", "lid", "lid/c", "lid/d"]),
    (
        'T',
        &[
            "{$b/@P := @N}",
            "{$b/@P := $b/@P}",
            "<assign><copy insertMissingToData='yes'><from>@N</from><to>$b/@P</to></copy></assign>",
            "<assign><copy insertMissingToData='yes'><from>@K</from><to>$b/lid/@P</to></copy></assign>",
            "{$b := $in.p/box/lid}",
            "{$b/@P := <literal><e xmlns=''><c>1</c><d>2</d></e></literal>}",
            "{$b := <literal><e xmlns=''><c>3</c><lid><c>4</c></lid></e></literal>}",
            "{$b := bpel:doXslTransform('lift.xsl', $b)}",
            "",
            "{if @C}@T</if>",
            "<sequence>@T@T</sequence>",
            "<forEach counterName='j' parallel='no'><startCounterValue>1</startCounterValue>\
         <finalCounterValue>count($in.p/item)</finalCounterValue><scope>@T</scope></forEach>",
        ],
    ),
    (
        'A',
        &[
            "{@V := @N}",
            "{@V := @N}",
            "{@V := @K}",
            "{$in.n := @N}",
            "{ask left}",
            "{ask right}",
            "<empty/>",
            "{wait PT1S}",
            "{if $in.n @R $x}{$x := $in.n}</if>",
            "{if $in.p/a @R $y}{$y := $in.p/a}</if>",
            "{if $x @R $in.p/a}{@V := $x - $in.p/a}</if>",
            "{if @C}{$y := $y + 5}<else>{$y := $y - 10}</else></if>",
            "<assign><copy><from variable='y'/><to variable='out' part='r'/></copy></assign>",
            "",
            "<sequence>@A@A</sequence>",
            "<sequence>@A@A@A</sequence>",
            "{if @C}@A</if>",
            "{if @C}@A<else>@A</else></if>",
            "{if @C}@A<elseif><condition>@C</condition>@A</elseif><else>@A</else></if>",
            "{if @C}<throw faultName='t:sorry'/></if>",
            "<flow>@A@A</flow>",
            "<flow suppressJoinFailure='yes'><links><link name='l'/></links>\
         <sequence><sources><source linkName='l'><transitionCondition>@C</transitionCondition>\
         </source></sources>@A</sequence>\
         <sequence><targets><target linkName='l'/></targets>@A</sequence></flow>",
            "<scope><faultHandlers><catch faultName='t:sorry'>@A</catch><catchAll>@A</catchAll>\
         </faultHandlers>@A</scope>",
            "<scope><faultHandlers><catchAll><compensate/></catchAll></faultHandlers><sequence>\
         <scope><compensationHandler>{@V := @N}</compensationHandler>@A</scope>@A</sequence></scope>",
            "<scope><eventHandlers><onAlarm><for>'PT2S'</for><scope>{@V := @K}</scope></onAlarm>\
         </eventHandlers>@A</scope>",
            "<scope><variables><variable name='i' type='xsd:int'><from>0</from></variable></variables>\
         {while $i &lt; 2}<sequence>@A{$i := $i + 1}</sequence></while></scope>",
            "<forEach counterName='j' parallel='no'><startCounterValue>1</startCounterValue>\
         <finalCounterValue>count($in.p/item)</finalCounterValue><scope>@A</scope></forEach>",
            "<scope><variables><variable name='k' type='xsd:int'><from>count($in.p/item)</from>\
         </variable></variables>{while $k @R 0}<sequence>@A{if $k @R @K}{@V := $k}</if>\
         {$k := $k - 1}{if -3 > $k}<exit/></if></sequence></while></scope>",
            "<scope xmlns:bpel='http://docs.oasis-open.org/wsbpel/2.0/process/executable'><variables>\
         <variable name='b' type='t:Box'><from>$in.p/box</from></variable></variables>\
         <sequence>@T@T{$out.r := $out.r + 100 * count($b/@P) + sum($b/@P)}\
         {$y := number($b/*[1])}</sequence></scope>",
            "<scope><faultHandlers><catch faultName='t:sorry'>@A</catch>\
         <catch faultVariable='f' faultMessageType='t:answer'>{@V := $f.r}</catch>\
         <catch faultName='t:sorry' faultVariable='f' faultMessageType='t:question'>@A</catch>\
         </faultHandlers><sequence>{if @C}<throw faultName='t:sorry' faultVariable='out'/></if>\
         {if @C}<throw faultName='t:other' faultVariable='out'/></if>\
         <throw faultName='t:sorry' faultVariable='in'/></sequence></scope>",
            "<scope><variables><variable name='m' messageType='t:question'/></variables>\
         <sequence>{$m.n := @N}{if @C}{$m.p := $in.p}</if>{$in := $m}@A</sequence></scope>",
        ],
    ),
];

/// Brings the children of the `lid` up a level, and puts `c` below it.
const STYLESHEET: &str = "<x:stylesheet version='1.0' xmlns:x='http://www.w3.org/1999/XSL/Transform'>\
    <x:template match='/*'><e><x:copy-of select='lid/d'/><lid><x:copy-of select='c'/></lid></e>\
    </x:template></x:stylesheet>";

fn expand(pattern: &str, depth: usize, rng: &mut Rng) -> String {
    let mut pieces = pattern.split('@');
    let mut text = pieces.next().unwrap().to_owned();
    for piece in pieces {
        let (_, choices) = GRAMMAR.iter().find(|rule| piece.starts_with(rule.0)).unwrap();
        let mut halves = choices.split(|choice| choice.is_empty());
        let (flat, nested) = (halves.next().unwrap(), halves.next());
        let nested = nested.filter(|_| rng.random_range(0..4) < depth);
        text += &expand(nested.unwrap_or(flat).choose(rng).unwrap(), depth.saturating_sub(1), rng);
        text += &piece[1..];
    }
    text
}

/// Says whether a mutant is equivalent, given its process and the text that it changes.
type Rule = fn(&Prover, &Process, &str, &str) -> bool;

/// How many mutants of a random process a rule calls equivalent, and those of them that are killed.
fn attack(seed: u64, budget: u64, rule: Rule) -> (usize, Vec<String>) {
    let body = expand("{$out.r := 0}@A@A{$out.r := $out.r + @V}", 3, &mut rng(seed));
    let project = super::project(&body);
    project.write("lift.xsl", STYLESHEET);
    let subject = Subject::open(&project.path("")).unwrap();
    let (program, prover) =
        (Program::compile(&subject.process).unwrap(), Prover::new(&subject.process));
    let compiler = Compiler::new(&program, &subject.suite, true);
    let mut mutants = Catalogue::choose(None, &[]).unwrap().mutants(&subject.process).unwrap();
    mutants.retain(|it| {
        let [old, new] =
            [Mutant::original, Mutant::replacement].map(|side| side(it, &subject.process.document));
        compiler.compile(it).is_ok_and(|valid| rule(&prover, &valid.process, &old, &new))
    });
    let options = Options { budget, seed, folder: &project.path("") };
    let tests = generate(&subject, &mutants, &options, &|_| ()).unwrap().tests;
    let report =
        tests.iter().map(|it| format!("seed {seed}: {:?} of\n{body}\nby\n{}", it.kills, it.input));
    (mutants.len(), report.collect())
}

#[test]
#[ignore = "slow in a debug build"]
fn no_mutant_that_is_proved_equivalent_is_killed() {
    let seeds = std::env::var("ATTACKED_PROCESSES").map_or(40, |count| count.parse().unwrap());
    let is_proved: Rule = |prover, mutant, _, _| prover.prove(mutant).is_some();
    let (proved, killed): (Vec<_>, Vec<_>) =
        (0..seeds).map(|seed| attack(seed, 4_000, is_proved)).unzip();
    let (proved, killed) = (proved.iter().sum::<usize>(), killed.concat());
    println!("{proved} proofs attacked");
    assert!(killed.is_empty(), "{}", killed.join("\n\n"));
    assert!(proved as u64 > seeds);
}

#[test]
fn the_attack_catches_unsound_rules() {
    // That a border may be moved by one value, and that a sequence may as well be a flow.
    let unsound: [Rule; 2] = [
        |_, _, old, new| old.replace("<=", "<") == new.replace("<=", "<"),
        |_, _, old, new| old.starts_with("<sequence") && new.starts_with("<flow"),
    ];
    for rule in unsound {
        assert!((0..10).any(|seed| !attack(seed, 2_000, rule).1.is_empty()));
    }
}
