//! The caller's pointers, checked as far as pointers can be.

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use crate::status::{Result, usage};

/// No struct will grow past this, so a larger size was never set.
const MAX_STRUCT_BYTES: usize = 4096;

/// What the caller wants its callbacks given.
#[derive(Clone, Copy)]
pub struct UserData(pub *mut c_void);

// SAFETY: it is only handed back, on the threads that the header names.
unsafe impl Send for UserData {}
// SAFETY: as above.
unsafe impl Sync for UserData {}

fn check<T>(pointer: *const T, name: &str) -> Result {
    match pointer {
        _ if pointer.is_null() => Err(usage(format!("{name} is null"))),
        _ if !pointer.is_aligned() => Err(usage(format!("{name} is not aligned"))),
        _ => Ok(()),
    }
}

pub unsafe fn given<'a, T>(pointer: *const T, name: &str) -> Result<&'a T> {
    check(pointer, name).map(|()| &*pointer)
}

/// A place for a result, which holds `initial` in case the call fails.
pub unsafe fn output<'a, T>(pointer: *mut T, initial: T, name: &str) -> Result<&'a mut T> {
    check(pointer, name)?;
    pointer.write(initial);
    Ok(&mut *pointer)
}

/// The same for a result that the caller may not want.
pub unsafe fn offer<T>(pointer: *mut T, value: T) -> Result {
    if pointer.is_null() { Ok(()) } else { output(pointer, value, "the place for the result").map(drop) }
}

/// Up to `max_count` items.
pub unsafe fn slice<'a, T>(pointer: *const T, count: usize, max_count: usize, name: &str) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if count > max_count => Err(usage(format!("{name} has {count} items, and the limit is {max_count}"))),
        _ => check(pointer, name).map(|()| std::slice::from_raw_parts(pointer, count)),
    }
}

pub unsafe fn text(pointer: *const c_char, name: &str) -> Result<Option<String>> {
    let read = || CStr::from_ptr(pointer).to_str().map_err(|_| usage(format!("{name} is not UTF-8"))).map(String::from);
    (!pointer.is_null()).then(read).transpose()
}

pub unsafe fn path(pointer: *const c_char) -> Option<PathBuf> {
    (!pointer.is_null()).then(|| OsStr::from_bytes(CStr::from_ptr(pointer).to_bytes()).into())
}

/// `first_size` is the least that it has had in any release.
unsafe fn size_of_struct<T>(pointer: *const T, first_size: usize) -> Result<usize> {
    let name = std::any::type_name::<T>().rsplit("::").next().unwrap_or_default();
    let size = *given(pointer.cast::<usize>(), name)?;
    match size % size_of::<usize>() == 0 && (size == first_size || (size_of::<T>()..=MAX_STRUCT_BYTES).contains(&size))
    {
        true => Ok(size),
        false => Err(usage(format!("the size of a {name} is {size}; set it to sizeof({name})"))),
    }
}

/// A struct that starts with its size, and for which all zeros are valid. A newer program's may be longer than ours.
pub unsafe fn descriptor<T>(pointer: *const T) -> Result<T> {
    grown_descriptor(pointer, size_of::<T>())
}

/// The same for one that had `first_size` in the first release, and has grown since.
pub unsafe fn grown_descriptor<T>(pointer: *const T, first_size: usize) -> Result<T> {
    let mut ours: T = std::mem::zeroed();
    if !pointer.is_null() {
        let size = size_of_struct(pointer, first_size)?;
        let bytes = pointer.cast::<u8>();
        if (size_of::<T>()..size).any(|offset| *bytes.add(offset) != 0) {
            return Err(usage(
                "a struct sets fields that this release does not have; check its size, or update Belvedere",
            ));
        }
        bytes.copy_to_nonoverlapping((&raw mut ours).cast(), size.min(size_of::<T>()));
    }
    Ok(ours)
}

/// Fills the caller's struct, and leaves its size.
pub unsafe fn fill<T>(pointer: *mut T, value: impl FnOnce() -> Result<T>) -> Result {
    let size = size_of_struct(pointer, size_of::<T>())?.min(size_of::<T>());
    let start = size_of::<usize>();
    let value = value()?;
    (&raw const value).cast::<u8>().add(start).copy_to_nonoverlapping(pointer.cast::<u8>().add(start), size - start);
    Ok(())
}

/// The choice that a constant stands for.
pub fn one_of<T: Copy>(value: u32, choices: &[T], name: &str) -> Result<T> {
    choices
        .get(value as usize)
        .copied()
        .ok_or_else(|| usage(format!("{name} is {value}, which is not one of its values")))
}

/// Each of the lowest `N` bits.
pub fn flags<const N: usize>(value: u32) -> Result<[bool; N]> {
    match value >> N {
        0 => Ok(std::array::from_fn(|bit| value & 1 << bit != 0)),
        _ => Err(usage(format!("the flags {value:#x} have an unknown bit"))),
    }
}

/// `value`, unless it is zero.
pub fn set<T: Default + PartialEq>(value: T) -> Option<T> {
    (value != T::default()).then_some(value)
}
