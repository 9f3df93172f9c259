"""The report's sections. A module here is found by itself, and is shown through the template of its name.

A section has a ``TITLE``, an ``ORDER`` on the page, and ``build(result, figures)``, which saves its figures
and returns its template's variables. It is left out if ``build`` returns None, or asks ``result.table`` for a
table of the catalogue that the result lacks. Every template also gets ``plan``, ``findings``, ``summary``,
``endpoint``, ``noun``, ``label_role``, and the ``Groups`` of the report and of the saved model as
``group_names`` and ``model_names``.

A section is part of a run's report, unless its ``SHOWN_IN`` names the kinds of folder that it is for. That of
``prognotype validate`` has no ``findings`` or ``label_role``.
"""
