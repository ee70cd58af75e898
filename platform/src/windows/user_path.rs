//! The user's own `PATH` setting, in the registry.

use std::io::{self, ErrorKind};
use std::path::Path;

use windows_registry::{CURRENT_USER, Key, Type};
use windows_sys::Win32::UI::WindowsAndMessaging::{
    HWND_BROADCAST, SMTO_ABORTIFHUNG, SendMessageTimeoutW, WM_SETTINGCHANGE,
};

pub const EXISTS: bool = true;

const KEY: &str = "Environment";
const VALUE: &str = "Path";
/// `ERROR_FILE_NOT_FOUND` as an `HRESULT`.
const NOT_FOUND: i32 = 0x8007_0002_u32.cast_signed();

pub fn contains(folder: &Path) -> io::Result<bool> {
    Ok(read(&CURRENT_USER.create(KEY)?)?.0.split(';').any(|entry| is_same_folder(entry, folder)))
}

/// Puts `folder` first, or takes it out. The other entries stay as they are, unexpanded.
pub fn set(folder: &Path, present: bool) -> io::Result<()> {
    let key = CURRENT_USER.create(KEY)?;
    let (old, kind) = read(&key)?;
    let ours = folder.to_string_lossy();
    let others = old.split(';').filter(|entry| !old.is_empty() && !is_same_folder(entry, folder));
    let new = present.then_some(&*ours).into_iter().chain(others).collect::<Vec<_>>().join(";");
    match kind {
        _ if new == old => return Ok(()),
        _ if new.is_empty() => key.remove_value(VALUE)?,
        Type::String => key.set_string(VALUE, &new)?,
        _ => key.set_expand_string(VALUE, &new)?,
    }
    announce();
    Ok(())
}

fn read(key: &Key) -> io::Result<(String, Type)> {
    match key.get_type(VALUE) {
        Err(error) if error.code().0 == NOT_FOUND => Ok((String::new(), Type::ExpandString)),
        // Text that is not Unicode could not be written back as it was.
        kind => String::from_utf16(key.get_value(VALUE)?.as_wide())
            .map_err(|_| {
                io::Error::new(ErrorKind::InvalidData, "the `Path` setting is not Unicode")
            })
            .and_then(|text| Ok((text.trim_end_matches('\0').to_owned(), kind?))),
    }
}

fn is_same_folder(entry: &str, folder: &Path) -> bool {
    entry.trim_end_matches('\\').to_lowercase() == folder.to_string_lossy().to_lowercase()
}

/// Makes Explorer pass the new value to the terminals that it starts.
fn announce() {
    let area: Vec<u16> = KEY.encode_utf16().chain([0]).collect();
    let text = area.as_ptr().expose_provenance().cast_signed();
    // SAFETY: the text ends in a NUL and outlives the call, and the result may be null.
    #[expect(unsafe_code)]
    unsafe {
        SendMessageTimeoutW(
            HWND_BROADCAST,
            WM_SETTINGCHANGE,
            0,
            text,
            SMTO_ABORTIFHUNG,
            2000,
            std::ptr::null_mut(),
        );
    }
}
