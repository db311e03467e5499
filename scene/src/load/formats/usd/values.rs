//! A prim's attributes at one time, as plain numbers and text. One that is absent or of another type reads as none.

use glam::{DAffine3, DMat4, DQuat, DVec3, DVec4};
use openusd::schemas::geom::{Imageable, Xformable};
use openusd::sdf::{Path, Value};
use openusd::usd::{Prim, SchemaBase, SchemaKind, TimeCode};

/// A prim at a time.
#[derive(Clone)]
pub struct Sample {
    pub prim: Prim,
    pub time: TimeCode,
}

/// Rows of numbers. A quaternion's real part is first.
#[derive(Default)]
pub struct Rows {
    pub values: Vec<f64>,
    width: usize,
}

impl Rows {
    pub fn of(value: Value) -> Self {
        fn rows<T, F: Into<f64>, const N: usize>(items: impl IntoIterator<Item = T>) -> Rows
        where
            [F; N]: From<T>,
        {
            Rows { values: items.into_iter().flat_map(<[F; N]>::from).map(F::into).collect(), width: N }
        }
        fn scalars<T: Into<f64>>(items: impl IntoIterator<Item = T>) -> Rows {
            Rows { values: items.into_iter().map(T::into).collect(), width: 1 }
        }
        macro_rules! convert {
            ($($one:ident $many:ident => $function:expr),*) => {
                match value {
                    $(Value::$one(item) => $function(vec![item]), Value::$many(items) => $function(items),)*
                    Value::Int64Vec(items) => scalars(items.into_iter().map(|item| item as f64)),
                    _ => Self::default(),
                }
            };
        }
        use half::f16;
        convert!(
            Bool BoolVec => scalars, Int IntVec => scalars, Uint UintVec => scalars,
            Half HalfVec => scalars, Float FloatVec => scalars, Double DoubleVec => scalars,
            Vec2h Vec2hVec => rows::<_, f16, 2>, Vec2f Vec2fVec => rows::<_, f32, 2>, Vec2d Vec2dVec => rows::<_, f64, 2>,
            Vec3h Vec3hVec => rows::<_, f16, 3>, Vec3f Vec3fVec => rows::<_, f32, 3>, Vec3d Vec3dVec => rows::<_, f64, 3>,
            Vec4f Vec4fVec => rows::<_, f32, 4>, Vec4d Vec4dVec => rows::<_, f64, 4>,
            Quath QuathVec => rows::<_, f16, 4>, Quatf QuatfVec => rows::<_, f32, 4>, Quatd QuatdVec => rows::<_, f64, 4>,
            Matrix4d Matrix4dVec => rows::<_, f64, 16>
        )
    }

    pub fn len(&self) -> usize {
        self.values.len() / self.width.max(1)
    }

    fn row(&self, index: usize) -> Option<&[f64]> {
        self.values.chunks_exact(self.width.max(1)).nth(index)
    }

    /// One number stands for all four, and a shorter row is filled with ones.
    pub fn vector(&self, index: usize) -> Option<DVec4> {
        Some(match self.row(index)? {
            &[value] => DVec4::splat(value),
            row => std::array::from_fn::<_, 4, _>(|column| row.get(column).copied().unwrap_or(1.0)).into(),
        })
    }

    pub fn point(&self, index: usize) -> Option<DVec3> {
        self.vector(index).map(DVec4::truncate)
    }

    pub fn rotation(&self, index: usize) -> Option<DQuat> {
        let [w, x, y, z] = self.vector(index)?.try_normalize()?.to_array();
        Some(DQuat::from_xyzw(x, y, z, w))
    }

    pub fn matrix(&self, index: usize) -> Option<DAffine3> {
        Some(DAffine3::from_mat4(DMat4::from_cols_array(self.row(index)?.first_chunk()?)))
    }

    /// A negative one is out of every range.
    pub fn indices(&self) -> impl ExactSizeIterator<Item = usize> {
        self.values.iter().map(|&value| if value < 0.0 { usize::MAX } else { value as usize })
    }
}

/// The transform that scales, turns and moves by one row of each.
pub fn compose([scales, rotations, translations]: &[Rows; 3], index: usize) -> DAffine3 {
    DAffine3::from_scale_rotation_translation(
        scales.point(index).unwrap_or(DVec3::ONE),
        rotations.rotation(index).unwrap_or_default(),
        translations.point(index).unwrap_or_default(),
    )
}

impl Sample {
    /// Another prim at the same time.
    pub fn at(&self, path: &Path) -> Self {
        Self { prim: self.prim.stage().prim(path.clone()), time: self.time }
    }

    pub fn children(&self) -> impl Iterator<Item = Self> {
        self.prim.children().unwrap_or_default().into_iter().map(|prim| Self { prim, time: self.time })
    }

    pub fn type_name(&self) -> String {
        let strongest = self.prim.type_name().ok().flatten().map(String::from);
        // Reality Composer writes an empty type over that of a reference, and USD passes over such a one.
        let weaker = || {
            self.prim.prim_stack().ok()?.iter().find_map(|(layer, path)| {
                let name = self.prim.stage().layer(layer)?.data().try_field(path, "typeName").ok()??.into_owned();
                name.cast::<String>().ok().filter(|name| !name.is_empty())
            })
        };
        strongest.filter(|name| !name.is_empty()).or_else(weaker).unwrap_or_default()
    }

    pub fn value(&self, name: &str) -> Option<Value> {
        self.prim.path().append_property(name).ok()?;
        self.prim.attribute(name).get_at(self.time).ok()?
    }

    pub fn rows(&self, name: &str) -> Rows {
        self.value(name).map(Rows::of).unwrap_or_default()
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        self.rows(name).values.first().copied()
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.value(name)?.cast().ok()
    }

    pub fn texts(&self, name: &str) -> Vec<String> {
        self.value(name).and_then(|value| value.cast().ok()).unwrap_or_default()
    }

    pub fn metadata(&self, name: &str, key: &str) -> Option<Value> {
        self.prim.attribute(name).get_metadata(key).ok()?
    }

    pub fn targets(&self, relationship: &str) -> Vec<Path> {
        self.prim.relationship(relationship).targets().unwrap_or_default()
    }

    /// The nearest target of a `relationship`, on this prim or above it.
    pub fn inherited_target(&self, relationship: &str) -> Option<Self> {
        let mut above = self.prim.path().ancestors_below_root();
        above.find_map(|path| self.at(&path).targets(relationship).first().map(|target| self.at(target)))
    }

    fn local_transform(&self) -> DAffine3 {
        let matrix = self.local_to_parent_transform(self.time).ok();
        matrix.map_or(DAffine3::IDENTITY, |matrix| DAffine3::from_mat4(DMat4::from_cols_array(&matrix.into())))
    }

    fn ignores_parents(&self) -> bool {
        self.resets_xform_stack().unwrap_or(false)
    }

    /// To its parent's space.
    pub fn transform(&self) -> DAffine3 {
        match self.prim.path().parent().filter(|_| self.ignores_parents()) {
            Some(parent) => self.at(&parent).world_transform().inverse() * self.local_transform(),
            None => self.local_transform(),
        }
    }

    pub fn world_transform(&self) -> DAffine3 {
        let mut transform = DAffine3::IDENTITY;
        for above in self.prim.path().ancestors_below_root().map(|path| self.at(&path)) {
            transform = above.local_transform() * transform;
            if above.ignores_parents() {
                break;
            }
        }
        transform
    }
}

// The library's own views of a prim each accept one type.
impl SchemaBase for Sample {
    const KIND: SchemaKind = SchemaKind::AbstractTyped;

    fn prim(&self) -> &Prim {
        &self.prim
    }
}

impl Imageable for Sample {}
impl Xformable for Sample {}
