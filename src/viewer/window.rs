//! The window, and its events as the session's actions. All use of the window system is here.

use std::collections::HashSet;
use std::sync::Arc;

use glam::{DVec2, DVec3};
use winit::application::ApplicationHandler;
use winit::dpi::LogicalSize;
use winit::event::{KeyEvent, MouseButton, MouseScrollDelta, WindowEvent};
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::keyboard::{KeyCode, PhysicalKey};
use winit::window::{Window, WindowId};

use super::controls::MoveInput;
use super::session::{Action, Session, Start, WindowState};
use crate::renderer::{DeviceKind, Surface};
use crate::{Error, ViewerEvent};

/// The default window fits in this many points.
const MAX_DEFAULT_SIZE: DVec2 = DVec2::new(1280.0, 800.0);
/// A software device gets this share of that, which it can still fill in time.
const SOFTWARE_SHARE: f64 = 0.75;
/// A press that moves by fewer points than this is a click.
const MAX_CLICK_MOTION: f64 = 4.0;
const DIGITS: [KeyCode; 9] = {
    use KeyCode::*;
    [Digit1, Digit2, Digit3, Digit4, Digit5, Digit6, Digit7, Digit8, Digit9]
};

pub fn connect() -> Result<EventLoop<()>, Error> {
    let Some(display) = std::env::var_os("DISPLAY").filter(|display| !display.is_empty()) else {
        let fix = "run it on a desktop with X11 or XWayland, or use `belvedere shoot`, which needs no display";
        return Err(Error::Display(format!("DISPLAY is not set; {fix}")));
    };
    let libraries = "on Debian: apt install libx11-xcb1 libxcursor1 libxi6 libxkbcommon-x11-0";
    // winit would panic.
    if xkbcommon_dl::x11::xkbcommon_x11_option().is_none() {
        return Err(Error::Display(format!("libxkbcommon-x11 is missing; install it ({libraries})")));
    }
    let silent = format!(
        "display {} does not answer; check DISPLAY, and that X11's libraries are there ({libraries})",
        display.display()
    );
    EventLoop::new().map_err(|_| Error::Display(silent))
}

pub fn run(events: EventLoop<()>, start: Start, notify: &mut dyn FnMut(ViewerEvent)) -> Result<(), Error> {
    let mut application =
        Application { start: Some(start), open: None, input: Input::default(), outcome: Ok(()), notify };
    events.run_app(&mut application).map_err(|_| Error::Display("the display went away".into()))?;
    application.outcome
}

#[derive(Default)]
struct Input {
    held: HashSet<KeyCode>,
    /// Those pressed since the last tick, so that the shortest tap still moves the camera.
    tapped: HashSet<KeyCode>,
    cursor: DVec2,
    /// The button that is down, and whether it has begun to drag. Until then, `cursor` is where it went down.
    button: Option<(MouseButton, bool)>,
    is_covered: bool,
}

impl Input {
    fn movement(&mut self) -> MoveInput {
        use KeyCode::*;
        let tapped = std::mem::take(&mut self.tapped);
        let is_down = |key| self.held.contains(&key) || tapped.contains(&key);
        let axis = |less, more| f64::from(i8::from(is_down(more)) - i8::from(is_down(less)));
        MoveInput {
            travel: DVec3::new(axis(KeyA, KeyD), axis(KeyQ, KeyE), axis(KeyS, KeyW)),
            turn: DVec2::new(axis(ArrowLeft, ArrowRight), axis(ArrowUp, ArrowDown)),
            widen: axis(Equal, Minus),
            is_fast: is_down(ShiftLeft) || is_down(ShiftRight),
        }
    }
}

struct Application<'a, 'b> {
    start: Option<Start<'a>>,
    open: Option<(Session, Arc<Window>)>,
    input: Input,
    outcome: Result<(), Error>,
    notify: &'b mut dyn FnMut(ViewerEvent),
}

impl Application<'_, '_> {
    fn open(&mut self, events: &ActiveEventLoop) -> Result<(), Error> {
        let Some(start) = self.start.take() else { return Ok(()) };
        let options = &start.options;
        let shape =
            DVec2::new(options.shoot.sizes[0].aspect().clamp(0.5, 3.0) * if options.stereo { 2.0 } else { 1.0 }, 1.0);
        let size = options
            .window
            .map_or(shape * (MAX_DEFAULT_SIZE / shape).min_element(), |size| size.pixels().map(f64::from).into());
        let attributes = Window::default_attributes()
            .with_title(format!("{} - Belvedere", start.shots_file.scene.replace(char::is_control, " ")))
            .with_inner_size(LogicalSize::new(size.x.round(), size.y.round()));
        let window = Arc::new(events.create_window(attributes).map_err(|error| Error::Display(error.to_string()))?);
        let refresh = window.current_monitor().and_then(|monitor| monitor.refresh_rate_millihertz());
        let refresh = refresh.filter(|&rate| rate >= 1000).map_or(60.0, |rate| f64::from(rate) / 1e3);
        let surface = Surface::open(window.clone(), options.shoot.machine.validation.clone())?;
        if options.window.is_none() && surface.adapters()?[0].kind == DeviceKind::Software {
            let _ = window.request_inner_size(LogicalSize::new(size.x * SOFTWARE_SHARE, size.y * SOFTWARE_SHARE));
        }
        self.open = Some((Session::new(start, surface, refresh, self.notify)?, window));
        Ok(())
    }

    fn action(&mut self, events: &ActiveEventLoop, event: WindowEvent) -> Option<Action> {
        let (session, window) = self.open.as_mut()?;
        let input = &mut self.input;
        match event {
            WindowEvent::CloseRequested | WindowEvent::Destroyed => events.exit(),
            WindowEvent::RedrawRequested | WindowEvent::ScaleFactorChanged { .. } => return Some(Action::Redraw),
            WindowEvent::Occluded(is_covered) => input.is_covered = is_covered,
            WindowEvent::Focused(false) => input.held.clear(),
            WindowEvent::KeyboardInput {
                event: KeyEvent { physical_key: PhysicalKey::Code(key), state, repeat: false, .. },
                is_synthetic,
                ..
            } => {
                if !state.is_pressed() {
                    input.held.remove(&key);
                } else if key == KeyCode::Escape && !is_synthetic {
                    events.exit();
                } else if !is_synthetic {
                    input.held.insert(key);
                    input.tapped.insert(key);
                    return key_action(key);
                }
            }
            WindowEvent::MouseInput { state, button, .. } if state.is_pressed() => input.button = Some((button, false)),
            WindowEvent::MouseInput { .. } => {
                return (input.button.take() == Some((MouseButton::Left, false)))
                    .then(|| Action::Click(input.cursor.as_vec2()));
            }
            WindowEvent::CursorMoved { position, .. } => {
                let cursor = DVec2::new(position.x, position.y);
                let height = f64::from(window.inner_size().height.max(1));
                let step = cursor - input.cursor;
                match input.button {
                    Some((_, false)) if step.length() < MAX_CLICK_MOTION * window.scale_factor() => return None,
                    Some((MouseButton::Left, _)) => session.controls.drag(step / height),
                    Some(_) => session.controls.pan(step / height),
                    None => {}
                }
                input.cursor = cursor;
                input.button = input.button.map(|(button, _)| (button, true));
            }
            WindowEvent::MouseWheel { delta: MouseScrollDelta::LineDelta(_, notches), .. } => {
                session.controls.scroll(notches.into())
            }
            WindowEvent::MouseWheel { delta: MouseScrollDelta::PixelDelta(pixels), .. } => {
                session.controls.scroll(pixels.y / 50.0)
            }
            _ => {}
        }
        None
    }

    fn check(&mut self, events: &ActiveEventLoop, outcome: Result<(), Error>) {
        if outcome.is_err() && self.outcome.is_ok() {
            self.outcome = outcome;
            events.exit();
        }
    }
}

fn key_action(key: KeyCode) -> Option<Action> {
    Some(match key {
        KeyCode::KeyF => Action::Search,
        KeyCode::Enter | KeyCode::NumpadEnter => Action::Save,
        KeyCode::BracketLeft | KeyCode::PageUp => Action::Step { is_forward: false },
        KeyCode::BracketRight | KeyCode::PageDown => Action::Step { is_forward: true },
        KeyCode::Tab => Action::ToggleOrbit,
        KeyCode::KeyH => Action::ToggleOverlay,
        KeyCode::Home => Action::Home,
        _ => Action::Choose(DIGITS.iter().position(|&digit| digit == key)?),
    })
}

impl ApplicationHandler for Application<'_, '_> {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        let outcome = self.open(events);
        self.check(events, outcome);
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        if let Some((action, (session, _))) = self.action(events, event).zip(self.open.as_mut()) {
            let outcome = session.act(action);
            self.check(events, outcome);
        }
    }

    fn about_to_wait(&mut self, events: &ActiveEventLoop) {
        let Some((session, window)) = self.open.as_mut().filter(|_| !events.exiting()) else { return };
        if session.is_stopped() {
            return events.exit();
        }
        let is_hidden = self.input.is_covered || window.is_minimized() == Some(true);
        let window_state = WindowState {
            size: if is_hidden { [0; 2] } else { window.inner_size().into() },
            density: window.scale_factor(),
        };
        let next = session.tick(window_state, || self.input.movement(), self.notify);
        let outcome = next.map(|next| events.set_control_flow(ControlFlow::WaitUntil(next)));
        self.check(events, outcome);
    }

    // The surface must go while the connection to the display is still there.
    fn exiting(&mut self, events: &ActiveEventLoop) {
        if let Some((session, window)) = self.open.take() {
            window.set_visible(false);
            let outcome = session.close(self.notify);
            self.check(events, outcome);
        }
    }
}
