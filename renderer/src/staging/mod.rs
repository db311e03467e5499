//! What a photographer would decide for one picture: where the sun stands, the fill, the exposure, the haze and the
//! focus. It all comes from a survey of the view with a few rays, so a camera always gets the same plan.

mod fill;
mod meter;
pub mod plan;
mod sun_choice;
mod survey;
mod take;
