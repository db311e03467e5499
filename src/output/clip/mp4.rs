//! H.264 in an MP4 file whose index comes first, so that it plays while it loads.

use muxide::api::{Muxer, MuxerBuilder, VideoCodec};
use openh264::OpenH264API;
use openh264::encoder::{
    BitRate, Encoder, EncoderConfig, FrameRate, FrameType, IntraFramePeriod, MatrixCoefficients, Profile, QpRange,
    VuiConfig,
};
use openh264::formats::{RgbSliceU8, YUVBuffer};
use openh264_sys2::{ENCODER_OPTION_TRACE_LEVEL, WELS_LOG_QUIET};

use super::{ClipEncoder, ClipSpec};
use crate::output::encode::over_white;

const QUALITY: u8 = 75;
/// The quantisers of the qualities 1 and 100. Six more halve the precision.
const QUANTISERS: [f32; 2] = [51.0, 14.0];
/// Rate control gets one quantiser and may skip no frame, so this rate decides only the level that a decoder needs.
const BITS_PER_PIXEL: f32 = 0.3;
/// A player can seek to a point this often, in seconds.
const KEY_FRAME_SECONDS: u32 = 4;
const FITS: &str = "the clip's size and rate were checked";

pub struct Mp4Encoder {
    encoder: Encoder,
    muxer: Muxer<Vec<u8>>,
    spec: ClipSpec,
    frames: u32,
}

impl Mp4Encoder {
    pub fn new(spec: ClipSpec) -> Self {
        let quality = f32::from(spec.compression.quality_or(QUALITY).unwrap_or(QUALITY));
        let [worst, best] = QUANTISERS;
        let quantiser = (worst + (best - worst) * (quality - 1.0) / 99.0).round() as u8;
        // The matrix and the range are those that the library converts by.
        let colors = VuiConfig::srgb().matrix_coefficients(MatrixCoefficients::Smpte170M).full_range(false);
        let [width, height] = spec.size.pixels();
        let config = EncoderConfig::new()
            .profile(Profile::High)
            .qp(QpRange::new(quantiser, quantiser))
            .bitrate(BitRate::from_bps(((width * height * spec.fps) as f32 * BITS_PER_PIXEL) as u32))
            .skip_frames(false)
            .max_frame_rate(FrameRate::from_hz(spec.fps as f32))
            .intra_frame_period(IntraFramePeriod::from_num_frames(KEY_FRAME_SECONDS * spec.fps))
            .adaptive_quantization(false)
            .background_detection(false)
            .num_threads(1)
            .vui(colors);
        let muxer = MuxerBuilder::new(Vec::new()).video(VideoCodec::H264, width, height, spec.fps.into());
        Self {
            encoder: silent_encoder(config),
            muxer: muxer.with_fast_start(true).build().expect(FITS),
            spec,
            frames: 0,
        }
    }

    fn add_frame(&mut self, pixels: &[u8]) {
        let opaque = Vec::from_iter(pixels.as_chunks().0.iter().flat_map(over_white));
        let size = self.spec.size.pixels().map(|side| side as usize).into();
        let picture = YUVBuffer::from_rgb8_source(RgbSliceU8::new(&opaque, size));
        let encoded = self.encoder.encode(&picture).expect(FITS);
        let seconds = f64::from(self.frames) / f64::from(self.spec.fps);
        self.muxer.write_video(seconds, &encoded.to_vec(), encoded.frame_type() == FrameType::IDR).expect(FITS);
        self.frames += 1;
    }
}

/// The wrapper silences the library only once that has started, and by then it has warned that no frame may be skipped.
fn silent_encoder(config: EncoderConfig) -> Encoder {
    let mut encoder = Encoder::with_api_config(OpenH264API::from_source(), config).expect(FITS);
    let mut level = WELS_LOG_QUIET;
    // SAFETY: the option is an int, which is read during the call, and the wrapper does not rely on it.
    unsafe { encoder.raw_api().set_option(ENCODER_OPTION_TRACE_LEVEL, (&raw mut level).cast()) };
    encoder
}

impl ClipEncoder for Mp4Encoder {
    fn add(&mut self, frames: &[&[u8]]) {
        frames.iter().for_each(|pixels| self.add_frame(pixels));
    }

    fn finish(mut self: Box<Self>) -> Vec<u8> {
        self.muxer.finish_in_place().expect(FITS);
        self.muxer.into_writer()
    }
}
