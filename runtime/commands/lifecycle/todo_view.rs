//! Todos as people see them.

use std::fmt::Display;

use loopx_lifecycle::model::{TaskClass, Todo, TodoStatus};
use loopx_lifecycle::todos::{
    AddTodoResult, ClaimTodoResult, CompleteTodoResult, ListTodosResult, TakenBack, TodoWrite,
};

use crate::ui::{GOOD, INFO, Page, Report, WARN};

/// The verbs are for a write, for its preview, and for a repeat that changed nothing.
pub(super) fn headline(
    page: &mut Page,
    [did, would, repeated]: [&str; 3],
    changed: bool,
    dry_run: bool,
    subject: impl Display,
) {
    let (style, verb) = match (changed, dry_run) {
        (true, false) => (GOOD, did),
        (true, true) => (INFO, would),
        (false, _) => (INFO, repeated),
    };
    page.labelled(style, verb, format_args!(" {subject}"));
}

fn written(page: &mut Page, verbs: [&str; 3], write: &TodoWrite) {
    let subject = format_args!("{} {}", write.todo_id, write.todo.text);
    headline(page, verbs, write.changed, write.dry_run, subject);
    facts(page, &write.todo);
}

fn facts(page: &mut Page, todo: &Todo) {
    fn fact(name: &str, value: Option<impl Display>) -> Option<String> {
        value.map(|value| format!("{name} {value}"))
    }
    let (detail, is_done) = (&todo.detail, todo.status == TodoStatus::Done);
    let time =
        |name, at: Option<_>| fact(name, at.filter(|_| !is_done).map(|at| format!("{at:.0}")));
    let brief = [
        (todo.task_class != TaskClass::Advancement).then(|| todo.task_class.to_string()),
        fact(
            if is_done && !todo.is_cancelled() { "by" } else { "claimed by" },
            detail.claimed_by.as_ref(),
        ),
        fact("holds", detail.blocks_agent.as_ref()),
        fact("for", detail.bound_agent.as_ref()),
        fact("unblocks", detail.unblocks_todo_id.as_ref()),
        fact("not approved in", detail.refused_by.as_ref()),
        fact("decision:", detail.decision_outcome.filter(|_| !todo.is_cancelled())),
        time("due", detail.next_due_at),
        time("expires", detail.expires_at),
    ];
    let needs = detail.required_capabilities.iter().map(|name| format!("needs {name}"));
    let brief: Vec<_> = brief.into_iter().flatten().chain(needs).collect();
    let texts = [
        (!brief.is_empty()).then(|| brief.join(", ")),
        fact("reason:", detail.reason.as_ref()),
        fact("resume when:", detail.resume_when.as_ref()),
        fact("note:", detail.note.as_ref()),
        fact("evidence:", detail.evidence.as_ref()),
    ];
    texts.iter().flatten().for_each(|text| page.line(format_args!("         {text}")));
}

fn row(page: &mut Page, label: impl Display, todo: &Todo) {
    let style = match todo.status {
        TodoStatus::Open => INFO,
        TodoStatus::Done if !todo.is_cancelled() => GOOD,
        _ => WARN,
    };
    let text = format_args!(" {} {}", todo.todo_id, todo.text);
    page.labelled(style, format_args!("{label:8}"), text);
    facts(page, todo);
}

impl Report for AddTodoResult {
    fn show(&self, page: &mut Page) {
        written(page, ["Added", "Would add", "Already there:"], &self.write);
    }
}

impl Report for ClaimTodoResult {
    fn show(&self, page: &mut Page) {
        written(page, ["Claimed", "Would claim", "Already claimed"], &self.write);
    }
}

impl Report for TodoWrite {
    fn show(&self, page: &mut Page) {
        written(page, ["Updated", "Would update", "Nothing to change in"], self);
        if self.status != TodoStatus::Open {
            page.line(format_args!("         status: {}", self.todo.standing()));
        }
    }
}

impl Report for CompleteTodoResult {
    fn show(&self, page: &mut Page) {
        let verbs = if self.rescheduled {
            ["Rescheduled", "Would reschedule", "Already rescheduled"]
        } else {
            ["Completed", "Would complete", "Already completed"]
        };
        written(page, verbs, &self.write);
        self.next_todos.iter().for_each(|todo| row(page, "Next", todo));
    }
}

impl Report for TakenBack {
    fn show(&self, page: &mut Page) {
        let verbs = if self.todo.status == TodoStatus::Done {
            ["Cancelled", "Would cancel", "Already cancelled"]
        } else {
            ["Reopened", "Would reopen", "Already open:"]
        };
        headline(
            page,
            verbs,
            self.changed,
            self.dry_run,
            format_args!("{} {}", self.todo_id, self.todo.text),
        );
        facts(page, &self.todo);
        self.also_changed.iter().for_each(|todo| row(page, "With it", todo));
    }
}

impl Report for ListTodosResult {
    fn show(&self, page: &mut Page) {
        let Self { goal_id, open_count, done_count, limit, .. } = self;
        page.line(format_args!("{goal_id}: {open_count} unfinished, {done_count} done"));
        self.todos.iter().for_each(|todo| row(page, todo.standing(), todo));
        if self.truncated {
            page.line(format_args!("These are the first {limit}; raise `--limit` for more."));
        }
    }
}
