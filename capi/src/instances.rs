//! A scene's instances as the caller sees them: with ids, roles and holes.

use belvedere::glam::{DAffine3, DMat4, DVec4};
use belvedere::scene::{Instance, Instances, limits, visibility};

use crate::input::{descriptor, flags, one_of, set};
use crate::status::{Result, usage};

/// Part of the subject, unless it was there from the start and looks like a sky or a vast ground.
pub const BV_ROLE_AUTO: u32 = 0;
/// What the pictures are about. If any visible instance has this role, only those are framed and searched.
pub const BV_ROLE_SUBJECT: u32 = 1;
/// Drawn and solid, but not framed unless there is nothing else.
pub const BV_ROLE_BACKDROP: u32 = 2;
/// A backdrop that casts no shadow, and that the search counts as empty.
pub const BV_ROLE_SKY: u32 = 3;
pub const BV_INSTANCE_HIDDEN: u32 = 1;
pub const BV_INSTANCE_NO_SHADOW: u32 = 2;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct BvInstanceDesc {
    pub size: usize,
    /// From the mesh's space to the scene's. It may mirror. If all are zero, the identity.
    pub transform: [f64; 16],
    pub mesh: u32,
    /// A BV_ROLE_ value.
    pub role: u32,
    /// BV_INSTANCE_ bits.
    pub flags: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct Row {
    /// Its mask is what the role BV_ROLE_AUTO would give it.
    pub instance: Instance,
    role: u32,
    flags: u32,
}

impl Row {
    pub unsafe fn read(desc: *const BvInstanceDesc, mesh_count: usize) -> Result<Self> {
        let BvInstanceDesc { transform, mesh, role, flags: bits, .. } = descriptor(desc)?;
        let matrix = set(transform).map_or(DMat4::IDENTITY, |numbers| DMat4::from_cols_array(&numbers));
        if !matrix.is_finite() || !matrix.row(3).abs_diff_eq(DVec4::W, 1e-5) {
            return Err(usage(
                "a transform must be finite, with 0 in elements 3, 7 and 11, its translation in elements 12 to 14, and 1 last",
            ));
        }
        if !(1..=mesh_count).contains(&(mesh as usize)) {
            return Err(usage(format!("there is no mesh {mesh}")));
        }
        one_of(role, &[(); 4], "the role").and(flags::<2>(bits))?;
        Ok(Self { instance: Instance::new(mesh - 1, DAffine3::from_mat4(matrix)), role, flags: bits })
    }

    pub fn describe(&self) -> BvInstanceDesc {
        let transform = DMat4::from(self.instance.transform).to_cols_array();
        BvInstanceDesc { size: 0, transform, mesh: self.instance.mesh + 1, role: self.role, flags: self.flags }
    }

    pub fn resolve(&self, has_subjects: bool) -> Instance {
        let mask = match self.role {
            _ if self.flags & BV_INSTANCE_HIDDEN != 0 => 0,
            BV_ROLE_SUBJECT => visibility::ALL,
            BV_ROLE_BACKDROP => visibility::ALL & !visibility::SUBJECT,
            BV_ROLE_SKY => visibility::CAMERA,
            _ if has_subjects => self.instance.mask & !visibility::SUBJECT,
            _ => self.instance.mask,
        };
        let casts = self.flags & BV_INSTANCE_NO_SHADOW == 0;
        Instance { mask: if casts { mask } else { mask & !visibility::SHADOW }, ..self.instance }
    }
}

#[derive(Default)]
pub(crate) struct Table {
    rows: Vec<Option<Row>>,
    holes: Vec<usize>,
}

impl Table {
    /// Notes which of a new scene's instances were taken for backdrops, and adds those that came from a file.
    pub fn follow(&mut self, built: &Instances) {
        for (index, instance) in built.iter().enumerate() {
            match self.rows.get_mut(index) {
                Some(Some(row)) if row.role == BV_ROLE_AUTO && row.flags & BV_INSTANCE_HIDDEN == 0 => {
                    row.instance.mask =
                        instance.mask | if instance.mask & visibility::SOLID != 0 { visibility::SHADOW } else { 0 };
                }
                Some(_) => {}
                None => self.rows.push(Some(Row { instance, role: BV_ROLE_AUTO, flags: 0 })),
            }
        }
    }

    pub fn has_hole(&self) -> bool {
        !self.holes.is_empty()
    }

    pub fn count(&self) -> usize {
        self.rows.len() - self.holes.len()
    }

    pub fn add(&mut self, row: Row) -> Result<u32> {
        limits::INSTANCES.check(self.count() as u64 + 1)?;
        let index = self.holes.pop().unwrap_or(self.rows.len());
        self.rows.resize(self.rows.len().max(index + 1), None);
        self.rows[index] = Some(row);
        Ok(index as u32 + 1)
    }

    pub fn get(&mut self, id: u32) -> Result<&mut Row> {
        let row = self.rows.get_mut((id as usize).wrapping_sub(1)).and_then(Option::as_mut);
        row.ok_or_else(|| usage(format!("there is no instance {id}")))
    }

    pub fn set(&mut self, id: u32, mut row: Row) -> Result {
        let old = self.get(id)?;
        // A sky that is moved is still a sky.
        if old.instance.mesh == row.instance.mesh {
            row.instance.mask = old.instance.mask;
        }
        *old = row;
        Ok(())
    }

    pub fn remove(&mut self, id: u32) -> Result {
        self.get(id)?;
        self.rows[id as usize - 1] = None;
        self.holes.push(id as usize - 1);
        Ok(())
    }

    pub fn resolve(&self) -> Instances {
        let rows = || self.rows.iter().flatten();
        let has_subjects = rows().any(|row| row.role == BV_ROLE_SUBJECT && row.flags & BV_INSTANCE_HIDDEN == 0);
        rows().map(|row| row.resolve(has_subjects)).collect()
    }
}
