<?xml version="1.0" encoding="UTF-8"?>
<!-- This file makes Quarkus look for the filter behind @RateLimited in sluice-core. -->
<beans xmlns="https://jakarta.ee/xml/ns/jakartaee" version="4.0" bean-discovery-mode="annotated"/>
