"""The examination of a task whose answer is an agent's settings. It passes if its probe accepts them."""

from grader.judge.rules.examination import RuleExamination


class SettingsExamination(RuleExamination):
    def chosen(self) -> list[str]:
        """The JSON that each answer returned. Only this plain data reaches the training."""
        chosen = []
        for probed in self.probed_answers:
            case = probed.first_case()
            settings = case and (case.seen or {}).get("settings")
            chosen.append(settings if isinstance(settings, str) else "")
        return chosen
