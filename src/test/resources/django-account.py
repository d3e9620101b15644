"""A Django application that says which accounts it can read from a request. The argument is its port."""
import json
import sys

from django.conf import settings
from django.core.management import execute_from_command_line
from django.http import JsonResponse
from django.urls import path


def account(request):
    names = []
    # A view may read JSON whatever the request's type says.
    for fields in (lambda: json.loads(request.body), lambda: request.POST, lambda: request.GET):
        try:
            names.append(str(fields()["user_name"]))
        except Exception:
            pass
    return JsonResponse(names, safe=False)


urlpatterns = [path("account", account)]
settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], SECRET_KEY="test", MIDDLEWARE=["django.middleware.common.CommonMiddleware"])
execute_from_command_line(["", "runserver", "--noreload", "127.0.0.1:" + sys.argv[1]])
