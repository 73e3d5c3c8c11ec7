import io

import numpy as np
import pytest
import soundfile

from amuse_py.audio import write_audio
from tests.support import tone


@pytest.mark.parametrize("format", ["wav", "flac"])
def test_loud_audio_is_written_without_clipping(format):
    loud, file = tone(440, amplitude=3), io.BytesIO()
    gain = write_audio(file, loud, format)
    file.seek(0)
    np.testing.assert_allclose(soundfile.read(file)[0], gain * loud.samples[0], atol=1e-6)
    assert (gain == 1) == (format == "wav")
