//! The `re` module, for the patterns that mean the same to Python and to the regex crate.

use std::rc::Rc;

use regex::{Captures, Regex, RegexBuilder};

use super::memory::BYTES_A_STEP;
use super::script::Script;
use super::value::{Arguments, Value};

const IGNORE_CASE: i64 = 2;
const MULTILINE: i64 = 8;
const DOT_ALL: i64 = 16;
/// Not one of Python's flags: the pattern must match at the start.
const ANCHORED: i64 = 1 << 32;

pub fn flag(name: &str) -> Option<i64> {
    match name {
        "re.I" | "re.IGNORECASE" => Some(IGNORE_CASE),
        "re.M" | "re.MULTILINE" => Some(MULTILINE),
        "re.S" | "re.DOTALL" => Some(DOT_ALL),
        _ => None,
    }
}

impl Script<'_> {
    /// `re.NAME(pattern, …)`.
    pub fn call_re(&mut self, name: &str, arguments: &Arguments) -> Option<Value> {
        let flags_at = match name {
            "compile" => 1,
            "split" => 3,
            "sub" => 4,
            _ => 2,
        };
        let flags = arguments
            .get(flags_at, "flags")
            .map_or(Some(0), Value::as_int)?;
        let pattern = match arguments.positional.first()? {
            Value::Text(text) => Value::Pattern(Rc::clone(text), flags),
            other => other.clone(),
        };
        if name == "compile" {
            return Some(pattern);
        }
        let mut rest = arguments.clone();
        rest.positional.truncate(flags_at);
        rest.positional.remove(0);
        rest.keywords.shift_remove("flags");
        self.pattern_method(&pattern, name, &rest)
    }

    pub fn pattern_method(
        &mut self,
        owner: &Value,
        name: &str,
        arguments: &Arguments,
    ) -> Option<Value> {
        match (owner, name, &arguments.positional[..]) {
            (Value::Match(_), "group", []) => self.item(owner, &Value::Int(0)),
            (Value::Match(_), "group", [group]) => self.item(owner, group),
            (Value::Match(groups), "groups", []) => {
                Some(self.tuple_of(groups.iter().skip(1).map(|(_, value)| value.clone())))
            }
            (Value::Pattern(text, flags), _, _) => {
                let subject = arguments
                    .get(usize::from(name == "sub"), "string")?
                    .as_text()?;
                // Python's `$` also matches before a final line break.
                let differs =
                    flags & MULTILINE == 0 && text.contains('$') && subject.ends_with('\n');
                let subject = match name {
                    "match" | "search" | "findall" if differs => &subject[..subject.len() - 1],
                    _ if differs => return None,
                    _ => subject,
                };
                let regex = self.compile(
                    text,
                    if name == "match" {
                        flags | ANCHORED
                    } else {
                        *flags
                    },
                )?;
                self.memory.spend(subject.len() / 4).then_some(())?;
                self.apply(&regex, name, subject, arguments)
            }
            _ => None,
        }
    }

    fn compile(&mut self, text: &Rc<str>, flags: i64) -> Option<Regex> {
        /// What compiling costs, in steps.
        const COST: usize = 10_000;
        let known = self.patterns.entry((Rc::clone(text), flags));
        let compiled = known.or_insert_with(|| {
            let is_understood = flags & !(IGNORE_CASE | MULTILINE | DOT_ALL | ANCHORED) == 0;
            // The two differ on these escapes and on sets inside sets.
            let differs = [r"\<", r"\>", "[[", "&&", "~~", "--]"]
                .iter()
                .any(|odd| text.contains(odd));
            if !is_understood || differs || !self.memory.spend(COST) {
                return None;
            }
            let start = if flags & ANCHORED == 0 { "" } else { r"\A" };
            RegexBuilder::new(&format!("{start}(?:{text})"))
                .case_insensitive(flags & IGNORE_CASE != 0)
                .multi_line(flags & MULTILINE != 0)
                .dot_matches_new_line(flags & DOT_ALL != 0)
                .size_limit(1 << 20)
                .build()
                .ok()
        });
        compiled.clone()
    }

    fn apply(
        &mut self,
        regex: &Regex,
        name: &str,
        subject: &str,
        arguments: &Arguments,
    ) -> Option<Value> {
        match name {
            "match" | "search" if arguments.all().count() == 1 => {
                let Some(found) = regex.captures(subject) else {
                    return Some(Value::None);
                };
                let names = regex.capture_names().map(|name| name.map(str::to_owned));
                Some(Value::Match(
                    names.zip(self.groups(&found, &Value::None)?).collect(),
                ))
            }
            "findall" => {
                let mut all = Vec::new();
                for found in regex.captures_iter(subject) {
                    let mut groups = self.groups(&found, &Value::text(""))?;
                    all.push(match groups.len() {
                        1 | 2 => groups.pop()?,
                        _ => self.tuple_of(groups.into_iter().skip(1)),
                    });
                }
                Some(self.list_of(all))
            }
            "split" => {
                let most = arguments
                    .get(1, "maxsplit")
                    .map_or(Some(0), Value::as_int)?;
                let most = usize::try_from(most).ok().filter(|most| *most > 0);
                let (mut parts, mut done) = (Vec::new(), 0);
                for found in regex
                    .captures_iter(subject)
                    .take(most.unwrap_or(usize::MAX))
                {
                    parts.push(Value::text(&subject[done..found.get_match().start()]));
                    parts.extend(self.groups(&found, &Value::None)?.into_iter().skip(1));
                    done = found.get_match().end();
                }
                parts.push(Value::text(&subject[done..]));
                Some(self.list_of(parts))
            }
            "sub" if arguments.all().count() == 2 => {
                let new = arguments
                    .get(0, "repl")?
                    .as_text()
                    .filter(|new| !new.contains('\\'))?;
                let growth = regex.find_iter(subject).count().saturating_mul(new.len());
                let fits = self.memory.spend(growth / BYTES_A_STEP);
                fits.then(|| Value::text(regex.replace_all(subject, regex::NoExpand(new))))
            }
            _ => None,
        }
    }

    fn groups(&mut self, found: &Captures, absent: &Value) -> Option<Vec<Value>> {
        let steps = found.len() * (1 + found.get_match().len() / BYTES_A_STEP);
        let value = |group: Option<regex::Match>| {
            group.map_or(absent.clone(), |group| Value::text(group.as_str()))
        };
        self.memory
            .spend(steps)
            .then(|| found.iter().map(value).collect())
    }
}
