//! Rewrites part of an expression so that the rest is read as before: it adds the parentheses
//! that precedence needs and the blanks that keep tokens apart, and nothing else.

use super::view::Part;
use crate::xpath::syntax::{self, Op, SyntaxError};

/// The text with a part replaced.
pub(super) fn with_part(text: &str, part: &Part, new: &str) -> Result<String, SyntaxError> {
    let (before, after) = (&text[..part.span.start], &text[part.span.end..]);
    if part.precedence.is_none() {
        let whole = joined([before, new, after]);
        return syntax::parse(&whole).map(|_| whole);
    }
    Ok(joined([before, &grouped(new, Some(syntax::parse(new)?.precedence()), part.needed), after]))
}

/// The text with another operator between the same two operands.
pub(super) fn with_operator(text: &str, part: &Part, [left, right]: [&Part; 2], op: Op) -> String {
    let gaps = [&text[left.span.end..part.token.start], &text[part.token.end..right.span.start]];
    // A word needs blanks round it, and so does `-`, which may be part of a name.
    let is_word = op == Op::Subtract || op.symbol().starts_with(char::is_alphabetic);
    let [before, after] = gaps.map(|gap| if gap.is_empty() && is_word { " " } else { gap });
    let left = moved(text, left, op.precedence());
    let right = moved(text, right, op.precedence() + 1);
    let new = [&left, before, op.symbol(), after, &right].concat();
    let new = grouped(&new, Some(op.precedence()), part.needed);
    joined([&text[..part.span.start], &new, &text[part.span.end..]])
}

/// The text with two parts, of which neither holds the other, in each other's place.
pub(super) fn with_swap(text: &str, one: &Part, other: &Part) -> String {
    let (first, second) =
        if one.span.start < other.span.start { (one, other) } else { (other, one) };
    joined([
        &text[..first.span.start],
        &moved(text, second, first.needed),
        &text[first.span.end..second.span.start],
        &moved(text, first, second.needed),
        &text[second.span.end..],
    ])
}

/// A part as it goes between two pieces of a template: in parentheses, unless it holds together
/// or they enclose it already.
pub(super) fn in_template(before: &str, text: &str, part: &Part, after: &str) -> String {
    let opens = before.trim_end().chars().last().is_none_or(|last| "([,".contains(last));
    let closes = after.trim_start().chars().next().is_none_or(|next| ")],".contains(next));
    grouped(text, part.precedence, if opens && closes { 0 } else { u8::MAX })
}

fn moved(text: &str, part: &Part, needed: u8) -> String {
    grouped(&text[part.span.clone()], part.precedence, needed)
}

fn grouped(text: &str, precedence: Option<u8>, needed: u8) -> String {
    if precedence.is_some_and(|own| own < needed) { format!("({text})") } else { text.into() }
}

/// The pieces in a row, with a blank wherever two would run into one token.
fn joined<const N: usize>(pieces: [&str; N]) -> String {
    let is_in_name = |character: char| character.is_alphanumeric() || "-._".contains(character);
    let mut text = String::new();
    for piece in pieces {
        let is_after_minus = text.ends_with('-') && !piece.starts_with('-');
        if text.ends_with(is_in_name) && piece.starts_with(is_in_name) && !is_after_minus {
            text.push(' ');
        }
        text.push_str(piece);
    }
    text
}
