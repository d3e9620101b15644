// A login with passport-local, as its guide sets one up. The argument is its port.
import express from 'express';
import session from 'express-session';
import passport from 'passport';
import LocalStrategy from 'passport-local';

passport.use(new LocalStrategy((name, password, done) => done(null, name === 'ana' && password === 'a-long-password' && name)));
passport.serializeUser((user, done) => done(null, user));
passport.deserializeUser((user, done) => done(null, user));

express()
  .use(express.urlencoded(), session({ secret: 'of the test', resave: false, saveUninitialized: false }))
  .get('/login', (request, response) => response.send('Log in'))
  .post('/login', passport.authenticate('local', { successRedirect: '/', failureRedirect: '/login', failureMessage: true }))
  .listen(Number(process.argv[2]), '127.0.0.1');
