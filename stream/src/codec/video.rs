//! H.264 at a fixed quantiser, through OpenH264.

use openh264::OpenH264API;
use openh264::decoder::Decoder;
use openh264::encoder::{BitRate, Encoder, EncoderConfig, FrameRate, QpRange};
use openh264::formats::{RgbaSliceU8, YUVBuffer, YUVSource};

use crate::Error;

/// Rows of RGBA8 whose width and height are even.
pub fn to_yuv(pixels: &[u8], [width, height]: [u32; 2]) -> YUVBuffer {
    YUVBuffer::from_rgba8_source(RgbaSliceU8::new(pixels, (width as usize, height as usize)))
}

/// Encodes one stream. Each picture after the first is predicted from the one before.
pub struct VideoEncoder(Encoder);

impl VideoEncoder {
    /// `quantiser` is from 10 to 51. Six more halve the precision.
    pub fn new(quantiser: u8) -> Result<Self, Error> {
        // The wrapper cannot set a quantiser, so rate control gets a range of one, and a rate that it never meets.
        let config = EncoderConfig::new()
            .qp(QpRange::new(quantiser, quantiser))
            .bitrate(BitRate::from_bps(200_000_000))
            .max_frame_rate(FrameRate::from_hz(30.0))
            .scene_change_detect(false)
            .adaptive_quantization(false)
            .background_detection(false)
            .num_threads(1);
        Ok(Self(Encoder::with_api_config(OpenH264API::from_source(), config)?))
    }

    /// Encodes rows of RGBA8 whose width and height are even.
    pub fn encode(&mut self, pixels: &[u8], size: [u32; 2]) -> Result<Vec<u8>, Error> {
        self.encode_yuv(&to_yuv(pixels, size))
    }

    pub(crate) fn encode_yuv(&mut self, picture: &YUVBuffer) -> Result<Vec<u8>, Error> {
        Ok(self.0.encode(picture)?.to_vec())
    }
}

/// Decodes one stream.
pub struct VideoDecoder(Decoder);

impl VideoDecoder {
    /// For a new stream.
    pub fn new() -> Result<Self, Error> {
        Ok(Self(Decoder::new()?))
    }

    /// Decodes a picture only so that the next can be predicted from it.
    pub(crate) fn skip(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.0.decode(bytes).map(drop).map_err(|_| Error::Malformed)
    }

    /// The next picture, which must be of `size`, as rows of RGBA8.
    pub fn decode(&mut self, bytes: &[u8], size: [u32; 2]) -> Result<Vec<u8>, Error> {
        let (width, height) = (size[0] as usize, size[1] as usize);
        let picture = self.0.decode(bytes).ok().flatten().filter(|picture| picture.dimensions() == (width, height));
        let mut pixels = vec![0; width * height * 4];
        picture.ok_or(Error::Malformed)?.write_rgba8(&mut pixels);
        Ok(pixels)
    }
}
