from collections.abc import Callable
from typing import Any

import msgspec
import pytest

from assay._settings import Settings
from assay._visible import visible_text
from assay.grading import Grade
from assay_verifier.graders.math import MathGrader, MathOptions


@pytest.fixture(scope="session")
def grade() -> Callable[..., Grade]:
    """Grades as the engine does, without its worker processes."""
    settings = Settings()

    def grade(response: str, reference: Any, prompt: str = "", **options: Any) -> Grade:
        checked = msgspec.convert(options, MathOptions)
        grader = MathGrader(reference, checked, prompt, settings)
        visible = visible_text(response, prompt, checked)
        return visible if isinstance(visible, Grade) else grader.grade(visible)

    return grade
