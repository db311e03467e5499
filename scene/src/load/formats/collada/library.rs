//! Follows the references in a COLLADA document, and reads its sources of numbers.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use glam::{DAffine3, DMat4};

use crate::load::formats::xml::{Element, numbers};

pub struct Library<'a> {
    pub root: Element<'a>,
    /// By name and id, since exporters give a mesh, its node and its material one id.
    by_id: HashMap<(&'a str, &'a str), Element<'a>>,
    /// By the place of their element.
    sources: RefCell<HashMap<usize, Rc<Source>>>,
}

/// Rows of numbers.
pub struct Source {
    pub values: Vec<f64>,
    pub stride: usize,
}

impl Source {
    pub fn len(&self) -> usize {
        self.values.len() / self.stride
    }

    /// The first `N` numbers of a row, with zero for any that it lacks.
    pub fn row<const N: usize>(&self, index: usize) -> Option<[f64; N]> {
        let row = self.values.get(index.checked_mul(self.stride)?..)?.get(..self.stride)?;
        Some(std::array::from_fn(|column| row.get(column).copied().unwrap_or(0.0)))
    }
}

/// From sixteen numbers in rows.
pub fn matrix(values: &[f64]) -> DAffine3 {
    values
        .first_chunk()
        .map_or(DAffine3::IDENTITY, |rows| DAffine3::from_mat4(DMat4::from_cols_array(rows).transpose()))
}

impl<'a> Library<'a> {
    pub fn new(root: Element<'a>) -> Self {
        let mut by_id = HashMap::new();
        for element in root.descendants() {
            if let Some(id) = element.attribute("id") {
                by_id.entry((element.name(), id)).or_insert(element);
            }
        }
        Self { root, by_id, sources: RefCell::default() }
    }

    /// The element with this `name` that `url` refers to.
    pub fn get(&self, name: &'a str, url: &'a str) -> Option<Element<'a>> {
        self.by_id.get(&(name, url.strip_prefix('#').unwrap_or(url))).copied()
    }

    /// The same for an element's `attribute`.
    pub fn follow(&self, element: Element<'a>, attribute: &str, name: &'a str) -> Option<Element<'a>> {
        self.get(name, element.attribute(attribute)?)
    }

    /// The `source` of the `input` with this `semantic` among the children of `parent`.
    pub fn input(&self, parent: Element<'a>, semantic: &str) -> Option<Element<'a>> {
        let input = parent.children_named("input").find(|input| input.attribute("semantic") == Some(semantic))?;
        self.follow(input, "source", "source")
    }

    pub fn source(&self, source: Element<'a>) -> Rc<Source> {
        if let Some(known) = self.sources.borrow().get(&source.index) {
            return known.clone();
        }
        let accessor = source.descendant("accessor");
        let number = |name: &str| accessor.and_then(|accessor| accessor.integer(name));
        let array = source.child("float_array").or_else(|| self.follow(accessor?, "source", "float_array"));
        let values = numbers(array.map_or("", Element::text)).skip(number("offset").unwrap_or(0)).collect();
        let read = Rc::new(Source { values, stride: number("stride").unwrap_or(1).max(1) });
        self.sources.borrow_mut().insert(source.index, read.clone());
        read
    }
}
