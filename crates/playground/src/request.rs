//! What the page can ask. `assets/types.js` describes the answers.

use crate::editor::{self, load};
use crate::form::{self, Form};
use crate::solution::{self, FileKind};
use crate::stops::Stop;
use crate::{catalog, console, examples, practice, replay};
use redistinto_exercise::demo;
use redistinto_protocol::lang::Lang;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
struct Request {
    lang: String,
    #[serde(flatten)]
    question: Question,
}

/// Each `text` is a scenario file.
#[derive(Deserialize)]
#[serde(tag = "ask", rename_all = "lowercase")]
enum Question {
    Catalog,
    Example { name: String },
    Read { text: String },
    Write { form: Form },
    Paste(form::Paste),
    Solve { text: String },
    Compare { text: String, algorithms: Vec<String> },
    Export { text: String, title: String, algorithms: Vec<String>, kind: FileKind },
    Stops { text: String },
    Snapshot { text: String, stop: Stop },
    Command { text: String, stop: Stop, line: String },
    Generate(practice::Wish),
    Sheet { text: String },
    Mark { text: String, answer: String },
    Demo { plan: demo::Plan },
}

/// `{"ok": ANSWER}`, or `{"error": CAUSE}`.
pub fn answer(request: &str) -> String {
    let request = serde_json::from_str(request).map_err(|error| error.to_string());
    let answer = request.and_then(|Request { lang, question }| {
        Lang::of_locale(&lang).unwrap_or(Lang::English).scope(|| question.answer())
    });
    let (name, value) = answer.map_or_else(|cause| ("error", cause.into()), |it| ("ok", it));
    Value::from_iter([(name, value)]).to_string()
}

impl Question {
    fn answer(self) -> Result<Value, String> {
        Ok(match self {
            Self::Catalog => catalog::all(),
            Self::Example { name } => examples::text(&name)?.into(),
            Self::Read { text } => json!(editor::of_text(text)),
            Self::Write { form } => json!(editor::of_form(form)),
            Self::Paste(paste) => json!(paste.apply()?),
            Self::Solve { text } => solution::solve(&load(&text)?)?,
            Self::Compare { text, algorithms } => solution::compare(&load(&text)?, &algorithms)?,
            Self::Export { text, title, algorithms, kind } => {
                solution::export(&load(&text)?, &title, &algorithms, kind)?.into()
            }
            Self::Stops { text } => solution::stops(&load(&text)?),
            Self::Snapshot { text, stop } => replay::Replay::to(&load(&text)?, stop)?.snapshot()?,
            Self::Command { text, stop, line } => json!(console::command(&text, stop, &line)?),
            Self::Generate(wish) => practice::generate(&wish)?.into(),
            Self::Sheet { text } => practice::sheet(&load(&text)?)?,
            Self::Mark { text, answer } => practice::mark(&load(&text)?, &answer)?,
            Self::Demo { plan } => json!(demo::run(&plan)?),
        })
    }
}
