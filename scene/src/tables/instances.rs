//! The part of a scene that can change: which mesh stands where.

use glam::DAffine3;

/// Bits of an instance's visibility mask. A pass draws the instances that share a bit with its own mask; the bits that
/// are not named here are the application's.
pub mod visibility {
    /// Cameras see it.
    pub const CAMERA: u8 = 1;
    /// It casts shadows.
    pub const SHADOW: u8 = 2;
    /// It is part of what the scene is about, and so is framed and searched. A backdrop is not.
    pub const SUBJECT: u8 = 4;
    /// The search's rays hit it. They pass through a sky.
    pub const SOLID: u8 = 8;
    /// The application moves it, so a streamed panorama leaves it out, and the client draws it at any distance.
    pub const MOVING: u8 = 16;
    /// An ordinary instance.
    pub const ALL: u8 = CAMERA | SHADOW | SUBJECT | SOLID;
}

/// One placed mesh.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Instance {
    /// An index into the scene's meshes.
    pub mesh: u32,
    /// From the mesh's space to the scene's.
    pub transform: DAffine3,
    /// Bits from [`visibility`]. Zero hides it.
    pub mask: u8,
    /// From 0 to 3. A pass draws all of one channel before the next.
    pub channel: u8,
}

impl Instance {
    /// The channel of ordinary geometry, which leaves room before and after it.
    pub const DEFAULT_CHANNEL: u8 = 1;

    /// A visible instance that casts shadows.
    pub fn new(mesh: u32, transform: DAffine3) -> Self {
        Self { mesh, transform, mask: visibility::ALL, channel: Self::DEFAULT_CHANNEL }
    }
}

/// The instance table, with a column for each field of [`Instance`].
#[derive(Clone, Debug, Default)]
pub struct Instances {
    meshes: Vec<u32>,
    transforms: Vec<DAffine3>,
    masks: Vec<u8>,
    channels: Vec<u8>,
}

impl FromIterator<Instance> for Instances {
    fn from_iter<I: IntoIterator<Item = Instance>>(rows: I) -> Self {
        let mut table = Self::default();
        for row in rows {
            table.push(row);
        }
        table
    }
}

impl Instances {
    /// The number of rows, hidden ones included.
    pub fn len(&self) -> usize {
        self.meshes.len()
    }

    /// Whether there is no row.
    pub fn is_empty(&self) -> bool {
        self.meshes.is_empty()
    }

    /// Adds a row and returns its index, which never changes.
    pub fn push(&mut self, instance: Instance) -> u32 {
        self.meshes.push(instance.mesh);
        self.transforms.push(instance.transform);
        self.masks.push(instance.mask);
        self.channels.push(instance.channel);
        self.meshes.len() as u32 - 1
    }

    /// Every row.
    pub fn iter(&self) -> impl Iterator<Item = Instance> {
        (0..self.len()).map(|i| Instance {
            mesh: self.meshes[i],
            transform: self.transforms[i],
            mask: self.masks[i],
            channel: self.channels[i],
        })
    }

    /// The mesh column.
    #[inline]
    pub fn meshes(&self) -> &[u32] {
        &self.meshes
    }

    /// The transform column.
    #[inline]
    pub fn transforms(&self) -> &[DAffine3] {
        &self.transforms
    }

    /// The transform column, to move instances.
    pub fn transforms_mut(&mut self) -> &mut [DAffine3] {
        &mut self.transforms
    }

    /// The visibility column.
    #[inline]
    pub fn masks(&self) -> &[u8] {
        &self.masks
    }

    /// The visibility column, to hide and show instances.
    pub fn masks_mut(&mut self) -> &mut [u8] {
        &mut self.masks
    }

    /// The channel column.
    #[inline]
    pub fn channels(&self) -> &[u8] {
        &self.channels
    }
}
