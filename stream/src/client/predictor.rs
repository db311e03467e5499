//! Predicts the viewer's path, with a Kalman filter of constant velocity for its position and one for its direction.

use belvedere_scene::Camera;
use glam::{DMat2, DVec2, DVec3};

/// The variance that velocity gains in a second, over that of a measurement. Only this ratio matters, so the scene's
/// scale does not. Poses are nearly exact, and the filter settles in about a tenth of a second.
const PROCESS_NOISE: f64 = 2e6;

/// Follows a camera.
#[derive(Clone, Debug, Default)]
pub struct CameraPredictor(Option<State>);

#[derive(Clone, Debug)]
struct State {
    time: f64,
    camera: Camera,
    position: Track,
    /// The unit direction of view.
    forward: Track,
    /// Of a value and its rate. Every axis has the same.
    covariance: DMat2,
}

/// An estimate of a vector, and of its rate of change.
#[derive(Clone, Copy, Debug)]
struct Track {
    value: DVec3,
    rate: DVec3,
}

impl Track {
    fn at_rest(value: DVec3) -> Self {
        Self { value, rate: DVec3::ZERO }
    }

    fn after(self, seconds: f64) -> DVec3 {
        self.value + self.rate * seconds
    }

    /// Advances by `step` seconds, and corrects towards what was `measured` then.
    fn update(&mut self, step: f64, measured: DVec3, gain: DVec2) {
        let expected = self.after(step);
        let residual = measured - expected;
        self.value = expected + residual * gain.x;
        self.rate += residual * gain.y;
    }
}

impl CameraPredictor {
    /// Takes the camera at a `time` in seconds.
    pub fn observe(&mut self, time: f64, camera: &Camera) {
        let state = self.0.get_or_insert_with(|| State {
            time,
            camera: *camera,
            position: Track::at_rest(camera.position),
            forward: Track::at_rest(camera.forward()),
            covariance: DMat2::from_diagonal(DVec2::new(1.0, PROCESS_NOISE)),
        });
        let step = time - state.time;
        if step <= 0.0 {
            return;
        }

        let transition = DMat2::from_cols_array(&[1.0, 0.0, step, 1.0]);
        let noise = DMat2::from_cols_array(&[step * step / 3.0, step / 2.0, step / 2.0, 1.0]) * (step * PROCESS_NOISE);
        let prior = transition * state.covariance * transition.transpose() + noise;
        let gain = prior.x_axis / (prior.x_axis.x + 1.0);

        state.position.update(step, camera.position, gain);
        state.forward.update(step, camera.forward(), gain);
        state.covariance = prior - DMat2::from_cols(gain * prior.x_axis.x, gain * prior.y_axis.x);
        state.time = time;
        state.camera = *camera;
    }

    /// The camera so many seconds `ahead` of the last, if there was one.
    pub fn predict(&self, ahead: f64) -> Option<Camera> {
        let State { camera, position, forward, .. } = self.0.as_ref()?;
        let position = position.after(ahead);
        let target = position + forward.after(ahead) * camera.position.distance(camera.target);
        let predicted = Camera { position, target, ..*camera };
        Some(if predicted.validation_error().is_none() { predicted } else { *camera })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_circle_is_predicted_far_better_than_by_standing_still() {
        let camera = |time: f64| {
            let position = DVec3::new(time.cos(), 0.0, time.sin()) * 3.0;
            Camera::looking_at(position, position + DVec3::new(-time.sin(), 0.0, time.cos()), 60.0)
        };
        let mut predictor = CameraPredictor::default();
        // Frames come unevenly.
        let times: Vec<f64> = (0..60).map(|frame| f64::from(frame) / 30.0 + f64::from(frame % 3) * 0.005).collect();
        times.iter().for_each(|&time| predictor.observe(time, &camera(time)));
        let now = camera(times[59]);
        let then = camera(times[59] + 0.2);
        let guess = predictor.predict(0.2).unwrap();
        assert!(guess.position.distance(then.position) < now.position.distance(then.position) / 5.0);
        assert!(guess.forward().angle_between(then.forward()) < now.forward().angle_between(then.forward()) / 5.0);
    }
}
