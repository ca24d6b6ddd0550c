"""Lists of 230 notes with each paginator of Django REST. An anonymous caller is shown only three."""

import sys
from wsgiref.simple_server import WSGIRequestHandler, make_server

import django
from django.conf import settings

PORT, FOLDER, TOKEN = sys.argv[1:]
settings.configure(
    ALLOWED_HOSTS=["127.0.0.1"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": f"{FOLDER}/notes.db"}},
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "rest_framework.authtoken"],
    # Basic authentication hashes the password for each request.
    PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
    REST_FRAMEWORK={
        "DEFAULT_AUTHENTICATION_CLASSES": [
            "rest_framework.authentication.SessionAuthentication",
            "rest_framework.authentication.BasicAuthentication",
            "rest_framework.authentication.TokenAuthentication",
        ],
        "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
        "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
        "PAGE_SIZE": 20,
    },
    ROOT_URLCONF=__name__,
    SECRET_KEY="only for this test",
    SPECTACULAR_SETTINGS={"SERVE_INCLUDE_SCHEMA": False},
)
django.setup()

# These modules read the settings when they are imported.
from django.contrib.auth.models import User
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.db import connection, models
from django.urls import path
from drf_spectacular.utils import OpenApiParameter, extend_schema
from drf_spectacular.views import SpectacularAPIView
from rest_framework import generics, pagination, serializers
from rest_framework.authtoken.models import Token


class Note(models.Model):
    state = models.TextField()

    class Meta:
        app_label = "notes"


class NoteSerializer(serializers.ModelSerializer):
    class Meta:
        model = Note
        fields = ("id", "state")


@extend_schema(parameters=[OpenApiParameter("state")])
class Notes(generics.ListAPIView):
    serializer_class = NoteSerializer

    def get_queryset(self) -> models.QuerySet:
        notes = Note.objects.order_by("id")
        if state := self.request.query_params.get("state"):
            notes = notes.filter(state=state)
        return notes if self.request.user.is_authenticated else notes.filter(id__lte=3)


class SizedPages(pagination.PageNumberPagination):
    page_size_query_param = "page_size"
    max_page_size = 30


class RenamedPages(pagination.PageNumberPagination):
    page_query_param = "p"


class CappedOffsets(pagination.LimitOffsetPagination):
    max_limit = 25


class Cursors(pagination.CursorPagination):
    ordering = "id"


class SizedCursors(Cursors):
    page_size_query_param = "page_size"


class QuietHandler(WSGIRequestHandler):
    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        pass


PAGINATORS = {
    "pages": pagination.PageNumberPagination,
    "sized-pages": SizedPages,
    "renamed-pages": RenamedPages,
    "offsets": pagination.LimitOffsetPagination,
    "capped-offsets": CappedOffsets,
    "cursors": Cursors,
    "sized-cursors": SizedCursors,
    "whole": None,
}
urlpatterns = [path(f"api/{name}/", Notes.as_view(pagination_class=kind)) for name, kind in PAGINATORS.items()]
urlpatterns.append(path("schema/", SpectacularAPIView.as_view()))

call_command("migrate", verbosity=0)
with connection.schema_editor() as editor:
    editor.create_model(Note)
Note.objects.bulk_create(Note(id=number, state="open" if number % 3 else "done") for number in range(1, 231))
Token.objects.create(user=User.objects.create_user("reader", password=TOKEN), key=TOKEN)
make_server("127.0.0.1", int(PORT), get_wsgi_application(), handler_class=QuietHandler).serve_forever()
