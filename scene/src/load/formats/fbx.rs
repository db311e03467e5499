//! FBX.

use super::ufbx_scene;
use crate::Error;
use crate::load::import::{ImportContext, Pose};
use crate::load::text::plain_text;

pub fn import(file: &[u8], context: &mut ImportContext) -> Result<(), Error> {
    let options = ufbx::LoadOpts {
        file_format: ufbx::FileFormat::Fbx,
        target_axes: if context.options.up.is_none() {
            ufbx::CoordinateAxes::right_handed_y_up()
        } else {
            Default::default()
        },
        target_camera_axes: ufbx::CoordinateAxes::right_handed_y_up(),
        target_unit_meters: 1.0,
        evaluate_skinning: true,
        use_blender_pbr_material: true,
        ..Default::default()
    };
    let file = if file.starts_with(b"Kaydara") { file.into() } else { plain_text(file) };
    let scene = ufbx_scene::parse(&file, options)?;
    let Some(Pose { animation, time }) = context.pose(scene.anim_stacks.iter().map(|stack| &*stack.element.name))?
    else {
        return ufbx_scene::add(&scene, context);
    };
    let stack = &scene.anim_stacks[animation];
    context.time_animation(stack.time_end - stack.time_begin);
    let options = ufbx::EvaluateOpts { evaluate_skinning: true, ..Default::default() };
    let posed =
        ufbx::evaluate_scene(&scene, &stack.anim, stack.time_begin + time, options).map_err(ufbx_scene::describe)?;
    ufbx_scene::add(&posed, context)
}
