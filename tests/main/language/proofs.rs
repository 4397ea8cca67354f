//! Each case is a body in which `[[a|b]]` is `a` in the original and `b` in the mutant.

use bpelmorph::bpel::rules;
use bpelmorph::equivalence::Prover;
use regex::Regex;

use super::{load, parse, text};

/// Each line is words of the proof, then `|` and the body.
const EQUIVALENT: &str = r#"
constants | {$x := [[10000|(10000.0 * ((10000.0 >= 0) - (10000.0 &lt; 0)))]] + #count}
notation | <assign [[|validate="no" name="A"]]><copy><from>[[#count| ( #count ) ]]</from><to variable="x"/></copy></assign>
reaches the | {if #count > 100}{$x := [[1|2]]}</if>
reaches the | {if #count > 50 or #tier = 'gold'}{if #tier = 'plain' and 10 > #count}{$x := [[1|2]]}</if></if>
never runs | <scope><faultHandlers>{catch s:a}{$x := 1}</catch>[[{catch s:b}{$x := 2}</catch>|]]</faultHandlers>{if #big > 0}{throw s:a}</throw></if></scope>
same nodes | {$x := $in.body[[/|//]]s:count}
same nodes | {$x := sum($in.body[[/|//]]s:item/@size)}
same value | {if #count [[> 10|>= 11]]}{$x := 1}</if>
same value | {if #tier [[= 'gold'|!= 'plain']]}{$x := 1}</if>
same value | {if #count > 50}{if [[#count > 20|true()]]}{$x := 1}</if></if>
same value | <flow><links>{link a}</links><empty>{from a}</empty><empty><targets>[[<joinCondition>$a or false()</joinCondition>|]]<target linkName="a"/></targets></empty></flow>
leave the same values | {$x := [[#count * 2|(#count * 2) * ((#count * 2 >= 0) - (#count * 2 &lt; 0))]]}
leave the same values | {$x := #count}[[{$x := #count}|]]
leave the same values | <scope><faultHandlers><catchAll>{$x := 1}</catchAll></faultHandlers>{throw [[s:a|s:b]]}</throw></scope>
overwritten | {$x := [[1|2]]}{$x := 3}
overwritten | {$y := #count [[+|-]] 1}{$y := $y * 2}
commute | [[{$x := $x + #count}{if #big > 0}{$x := $x + 2}</if>|{if #big > 0}{$x := $x + 2}</if>{$x := $x + #count}]]
commute | <[[sequence|flow]]>{$x := $x + #count}{$x := $x + 2}</[[sequence|flow]]>
commute | [[{$x := 1}{ask}|{ask}{$x := 1}]]
same value | {if #big > [[2 * #count|(2 * #count) * ((2 * #count >= 0) - (2 * #count &lt; 0))]]}{$x := 1}</if>
same value | {if #big > 0}{$y := 5}<else>{$y := -10}</else></if>{if #rate > 0}{$y := $y + 15}</if>{if $y >= [[5|4]]}{$x := 1}</if>
same value | {$y := count(#item)}{while $y [[>|!=]] 0}{$y := $y - 1}</while>
same value | {$y := #count}{if $y - floor($y div 10) [[> 0|!= 0]]}{$x := 1}</if>
same value | {if #big > #count}{if #big - #count [[> 0|!= 0]]}{$x := 1}</if></if>
leave the same values | {if #count [[>|>=]] $x + count(#item)}{$x := #count}<else>{$x := $x + count(#item)}</else></if>
leave the same values | {if #count > [[50|51]]}{$x := 5}<else>{$x := floor(#count div 10)}</else></if>
leave the same values | {$y := #count}[[{while $y > 0}{$y := $y - 1}</while>|<repeatUntil>{$y := $y - 1}<condition>not($y > 0)</condition></repeatUntil>]]{$x := $y}
same nodes | {if #big > 0}{$in.body := <literal><s:order><s:count>1</s:count></s:order></literal>}</if>{$x := $in.body[[/|//]]s:count}
same nodes | {$in.body/s:big := 1}{$in.body[[/|//]]s:count := 2}{ask}
same nodes | {$in.body := bpel:doXslTransform('items.xsl', $in.body)}{$x := count($in.body[[/|//]]s:item)}
commute | <scope><variables><variable name="a" messageType="s:order"/></variables><sequence>[[<assign><copy insertMissingToData="yes"><from>1</from><to>$a.body/s:big</to></copy></assign><assign><copy insertMissingToData="yes"><from>2</from><to>$a.body/s:count</to></copy></assign>|<assign><copy insertMissingToData="yes"><from>2</from><to>$a.body/s:count</to></copy></assign><assign><copy insertMissingToData="yes"><from>1</from><to>$a.body/s:big</to></copy></assign>]]{$in := $a}{ask}</sequence></scope>
never runs | <scope><faultHandlers><catch faultName="s:a" faultVariable="f" faultMessageType="s:order"><empty/></catch>[[{catch s:a}{$x := 1}</catch>|]]</faultHandlers><throw faultName="s:a" faultVariable="in"/></scope>
"#;

/// Each line is what tells the two apart, then `|` and the body.
const DIFFERENT: &str = r#"
one input in four billion | {if #big = 123456789}{$x := [[1|2]]}</if>
the valid integer +5 is NaN | {if [[#count > 10|not(10 >= #count)]]}{$x := 1}</if>
NaN times zero | {$x := [[#rate * 0|0]]}
a missing note | {if [[#note != 'a'|not(#note = 'a')]]}{$x := 1}</if>
a note within an item | {$x := count($in.body[[/|//]]s:note)}
rounding | {$x := [[#rate + 1 + 2|#rate + 3]]}
rounding of large integers | {$x := [[#big * #big + 1 - #big * #big|#big * 0 + 1]]}
the sign of zero | {$x := 1 div [[(#count * 0)|-(#count * 0)]]}
a fault of the dead store | [[{$y := $unset}|]]
a selection failure | [[{$y := #note}|]]
a store that sets its variable | [[{$unset := 1}|]]{$y := $unset}
the handler reads it | <scope><faultHandlers><catchAll><empty/></catchAll></faultHandlers><sequence>{$x := [[1|2]]}{ask}{$x := 3}</sequence></scope>
the partner's fault comes between | <scope><faultHandlers><catchAll><empty/></catchAll></faultHandlers><sequence>[[{$x := 1}{ask}|{ask}{$x := 1}]]</sequence></scope>
a partner may raise any fault | <scope><faultHandlers>[[{catch s:b}<empty/></catch>|]]{catch s:a}<empty/></catch></faultHandlers>{ask}</scope>
the next round reads it | {while #big > $x}<sequence>{$x := $x + 1 + $y}{$y := [[1|2]]}</sequence></while>
a late round | {while #big > $y}<sequence>{$y := $y + 1}{if $y = 1000}{$x := [[1|2]]}</if></sequence></while>
a later round meets its own difference | {while #big > $x}<assign><copy><from>$x + [[1|1 + $y]]</from><to>$x</to></copy><copy><from>[[0|1]]</from><to>$y</to></copy></assign></while>
another branch reads it | <flow><sequence>{$y := [[1|2]]}{$y := 3}</sequence>{$x := $y}</flow>
another branch writes it | <flow><sequence>{$y := 1}{$x := [[$y|1]]}</sequence>{$y := 2}</flow>
a race | <[[sequence|flow]]>{$x := $x + 1}{$x := $x * 2}</[[sequence|flow]]>
a race of rounded sums | <[[sequence|flow]]>{$x := $x + #rate}{$x := $x + 0.1}{$x := $x + 0.2}</[[sequence|flow]]>
compensation reads it | <scope><faultHandlers><catchAll><compensate/></catchAll></faultHandlers><sequence><scope><compensationHandler>{$x := $y}</compensationHandler><empty/></scope>{$y := [[1|2]]}{ask}</sequence></scope>
an alarm reads it | <scope><eventHandlers><onAlarm><for>'PT1S'</for><scope>{$x := $y}</scope></onAlarm></eventHandlers><sequence>{$y := [[1|2]]}{ask}{$y := 3}</sequence></scope>
a dead path sets a link | <flow [[suppressJoinFailure="yes"|]]><links>{link a}</links>{if false()}<empty>{from a}</empty></if><empty>{to a}</empty></flow>
time | <wait><for>[['PT1S'|'PT1H']]</for></wait>
an endless loop | {while [[false()|#big = 7]]}<empty/></while>
a counter that overshoots | {$y := count(#item)}{while $y [[>|!=]] 0}{$y := $y - 2}</while>
a loop with no round | {$y := count(#item)}[[{while $y > 0}{$y := $y - 1}</while>|<repeatUntil>{$y := $y - 1}<condition>not($y > 0)</condition></repeatUntil>]]{$x := $y}
a count that is no multiple | {$y := 5 * count(#item) + 4}{if $y >= [[5|4]]}{$x := 1}</if>
+5 is less than nothing | {$y := #count}{if #big >= $y}{$x := $y}<else>{$x := #big}</else></if>{if $y - $x [[> 0|!= 0]]}{$x := 1}</if>
05 is spelled out | {$y := 5}{if #count [[>|>=]] $y}{$y := #count}</if><assign><copy><from variable="y"/><to>#note</to></copy></assign>{ask}
-0 is a divisor | {if #big [[>|>=]] 0}{$y := #big}</if>{$x := 1 div $y}
-0 goes to a stylesheet | {if #big [[>|>=]] 0}{$y := #big}</if>{$in.body := bpel:doXslTransform('items.xsl', $in.body, 'n', $y)}{ask}
a copy that nests the name | {#note := $in.body}{$x := count($in.body[[/|//]]s:count)}
a stylesheet that keeps a nested name | {$in.body := bpel:doXslTransform('items.xsl', $in.body)}{$x := count($in.body[[/|//]]s:note)}
a stylesheet sees the sign of zero | {$in.body := bpel:doXslTransform('items.xsl', $in.body, 'n', [[0|-0]])}{ask}
the order of undeclared elements | <scope><variables><variable name="a" messageType="s:order"/></variables><sequence>[[<assign><copy insertMissingToData="yes"><from>1</from><to>$a.body/s:p</to></copy></assign><assign><copy insertMissingToData="yes"><from>2</from><to>$a.body/s:q</to></copy></assign>|<assign><copy insertMissingToData="yes"><from>2</from><to>$a.body/s:q</to></copy></assign><assign><copy insertMissingToData="yes"><from>1</from><to>$a.body/s:p</to></copy></assign>]]{$in := $a}{ask}</sequence></scope>
data of another type | <scope><faultHandlers><catch faultName="s:a" faultVariable="f" faultMessageType="s:price"><empty/></catch>[[{catch s:a}{$x := 1}</catch>|]]</faultHandlers><throw faultName="s:a" faultVariable="in"/></scope>
a copy that takes a part away | <scope><variables><variable name="a" messageType="s:pair"/><variable name="b" messageType="s:pair"/></variables><sequence>{$a.left := 1}{$a.right := 1}{$b.left := 1}{$a := $b}[[{$y := $a.right}|]]</sequence></scope>
validation of the other part | <scope><variables><variable name="a" messageType="s:pair"/></variables><sequence>{$a.left := [[1|1.5]]}<assign validate="yes"><copy><from>1</from><to>$a.right</to></copy></assign></sequence></scope>
validation | {$y := [[1|1.5]]}<validate variables="y"/>
"#;

fn proofs(cases: &str) -> impl Iterator<Item = (&str, Option<String>)> {
    let choice = Regex::new(r"\[\[(.*?)\|(.*?)\]\]").unwrap();
    cases.trim().lines().map(move |line| {
        let body = line.split_once(" | ").unwrap().1;
        let original = load(&text(&choice.replace_all(body, "$1"))).unwrap();
        let mutant = original.with_document(parse(&text(&choice.replace_all(body, "$2"))));
        assert!(rules::check(&original).is_empty() && rules::check(&mutant).is_empty(), "{line}");
        (line, Prover::new(&original).prove(&mutant))
    })
}

#[test]
fn equivalent_variants_are_proved_so() {
    let says = |line: &str, proof: &String| proof.contains(line.split_once(" | ").unwrap().0);
    let failed: Vec<_> = proofs(EQUIVALENT)
        .filter(|(line, proof)| !proof.as_ref().is_some_and(|proof| says(line, proof)))
        .collect();
    assert!(failed.is_empty(), "{failed:#?}");
}

#[test]
fn variants_that_some_input_or_schedule_tells_apart_get_no_proof() {
    let wrong: Vec<_> = proofs(DIFFERENT).filter(|(_, proof)| proof.is_some()).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}
