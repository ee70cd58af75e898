//! Reading without a browser, cookies or credentials.

use crate::{Code, Job, Origins, Provider, Reading, Result};

#[derive(Default)]
pub struct Anonymous {}

impl Provider for Anonymous {
    fn check(&self) -> Result<()> {
        Ok(())
    }

    fn read(&self, _: &Job, _: &Origins) -> Result<Reading> {
        Err(Code::SourceReaderNotConfigured.into())
    }
}
